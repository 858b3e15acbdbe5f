//! The parts of a recorded program's run, in words.

use crate::display::{list, percent, shortened};
use crate::judge::{Part, PartKind};

/// Without a C++ template's arguments, where those would fill a line.
pub(crate) fn function_name(name: &str) -> String {
    const SHORT: usize = 64;
    if name.len() <= SHORT || name.contains("operator<") || name.contains("operator>") {
        return shortened(name, 2 * SHORT).into_owned();
    }
    let (mut brief, mut depth) = (String::new(), 0_u32);
    for character in name.chars() {
        match (character, depth) {
            ('<', 0) => brief.push_str("<…>"),
            (_, 0) => brief.push(character),
            _ => {}
        }
        depth =
            depth.saturating_add_signed(i32::from(character == '<') - i32::from(character == '>'));
    }
    shortened(&brief, 2 * SHORT).into_owned()
}

pub(crate) fn part_name(kind: &PartKind) -> String {
    match kind {
        PartKind::Function(name) => function_name(name),
        PartKind::Idle(name) => name.trim_matches(['[', ']']).to_owned(),
        PartKind::OwnWork => "work outside MPI".to_owned(),
        PartKind::FileIo => "MPI's file I/O".to_owned(),
        PartKind::Waiting => "waiting for slower ranks".to_owned(),
        PartKind::Transfer { is_traced: true } => "transfer in MPI".to_owned(),
        PartKind::Transfer { is_traced: false } => "transfer and brief waits in MPI".to_owned(),
    }
}

pub(super) fn largest(parts: &[Part]) -> Option<String> {
    let named = parts
        .iter()
        .take(3)
        .map(|part| format!("{} ({})", part_name(&part.kind), percent(part.share)));
    match parts.len() {
        0 => None,
        1 => Some(format!("All of the run is {}.", part_name(&parts[0].kind))),
        _ => Some(format!("The largest parts of the run are {}.", list(named))),
    }
}
