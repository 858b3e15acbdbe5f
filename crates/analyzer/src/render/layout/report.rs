//! The order of a report's sections.

use super::cells::more_in_json;
use super::{formats, overview, run};
use crate::analysis::Analysis;
use crate::load::Damage;
use crate::render::chart::Stems;
use crate::render::page::{Block, Notes, Page, Section};

pub(crate) fn page(analysis: &Analysis) -> anyhow::Result<Page> {
    // The page has just led with the answer of its only section.
    let has_several = analysis.runs.len() + analysis.formats.len() > 1;
    let lead = |answer| has_several.then_some(Block::Text(answer));
    let (mut sections, mut stems) = (Vec::new(), Stems::default());
    if analysis.runs.len() > 1 {
        sections.push(overview::section(&analysis.runs)?);
    }
    for run in &analysis.runs {
        let stem = stems.of_run(run.measured.ranks);
        sections.push(run::section(run, lead(run.answer()), &stem, analysis)?);
    }
    sections.extend(analysis.formats.iter().map(|it| formats::section(it, lead(it.answer()))));
    if let Some(files) = damage(&analysis.damage) {
        sections.insert(if analysis.is_complete() { sections.len() } else { 0 }, files);
    }
    Ok(Page { answer: analysis.answer.clone(), sections })
}

pub(crate) fn damage(damage: &[Damage]) -> Option<Section> {
    const SHOWN: usize = 20;
    let list = |title, loses_data| {
        let mut items =
            damage.iter().filter(|damage| damage.loses_data() == loses_data).map(Damage::to_string);
        let mut shown = Vec::from_iter(items.by_ref().take(SHOWN));
        shown.extend(Some(items.count()).filter(|&rest| rest > 0).map(more_in_json));
        let items = Vec::from_iter(shown.into_iter().map(|text| (text, String::new())));
        (!items.is_empty()).then_some(Block::Notes(Notes { title, alarming: loses_data, items }))
    };
    let blocks = Vec::from_iter(
        [list("The results are incomplete", true), list("Noticed, with no result lost", false)]
            .into_iter()
            .flatten(),
    );
    (!blocks.is_empty()).then(|| Section { title: "Files".to_owned(), blocks })
}
