//! Any file that the analyzer loads: a CUBE profile, a result of ours, or PSBLAS's printout.
#![no_main]
#![allow(dead_code, unused_imports, reason = "the rest of the analyzer is left out")]

#[path = "../../../crates/analyzer/src/display.rs"]
mod display;
#[path = "../../../crates/analyzer/src/load/mod.rs"]
mod load;

use haloscope_fuzz::saved;
use profile_format::timeline::Timeline;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let kinds = ["study", "profile", "formats"];
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(30)]);
    let names = match kinds.iter().find(|kind| start.contains(*kind)) {
        Some(kind) => vec![format!("rank-00000.{kind}.json")],
        None => vec!["profile.cubex".into(), "run.out".into()],
    };
    for name in names {
        let _ = load::results(&saved(&name, bytes));
    }
    if let Ok(timeline) = Timeline::open(&saved("timeline", bytes)) {
        timeline.events().into_iter().flatten().map_while(Result::ok).for_each(drop);
    }
});
