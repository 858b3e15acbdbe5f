//! The order of a report's sections.

use super::cells::more_in_json;
use super::{formats, overview, run};
use crate::analysis::Analysis;
use crate::judge::Headline;
use crate::load::Damage;
use crate::render::chart::Stems;
use crate::render::page::{Block, Notes, Page, Section};

/// The section of the headline comes first, then the overview, then all the others.
pub(crate) fn page(analysis: &Analysis) -> anyhow::Result<Page> {
    let leading = analysis.headline.map(|headline| match headline {
        Headline::Run(place) => place,
        Headline::Formats(place) => analysis.runs.len() + place,
    });
    // The page has just given the leading section's answer.
    let answer = |place, answer| (leading != Some(place)).then_some(Block::Text(answer));
    let (mut sections, mut stems) = (Vec::new(), Stems::default());
    for run in &analysis.runs {
        let stem = stems.of_run(run.measured.ranks);
        sections.push(run::section(run, answer(sections.len(), run.answer()), &stem, analysis)?);
    }
    for formats in &analysis.formats {
        let stem = stems.of_formats();
        sections.push(formats::section(formats, answer(sections.len(), formats.answer()), stem)?);
    }
    if let Some(place) = leading {
        sections[..=place].rotate_right(1);
    }
    if analysis.runs.len() > 1 {
        sections.insert(1, overview::section(&analysis.runs)?);
    }
    add_damage(&mut sections, &analysis.damage);
    Ok(Page { answer: analysis.answer.clone(), sections })
}

/// Lost results limit the answer, so they stand beside it.
fn add_damage(sections: &mut Vec<Section>, all: &[Damage]) {
    let Some(mut files) = damage(all) else { return };
    if let Some(leading) = sections.first_mut().filter(|_| all.iter().any(Damage::loses_data)) {
        leading.blocks.insert(0, files.blocks.remove(0));
    }
    sections.extend(Some(files).filter(|files| !files.blocks.is_empty()));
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
