//! The order of a report's sections.

use paired_stats::Standing;

use super::cells::{more_in_json, notes};
use super::{forecasts, formats, overview, ranking, run};
use crate::analysis::{Analysis, RunAnalysis};
use crate::judge::Headline;
use crate::load::Damage;
use crate::render::chart::Stems;
use crate::render::page::{Block, Notes, Page, Section};

/// The section of the headline comes first, then the forecasts, rankings, overview and the rest.
pub(crate) fn page(analysis: &Analysis) -> anyhow::Result<Page> {
    // The page has just given the leading section's answer.
    let leads = |headline| analysis.headline == Some(headline);
    let answer = |headline, answer| (!leads(headline)).then_some(Block::Text(answer));
    let (mut sections, mut stems) = (Vec::new(), Stems::default());
    let mut add = |headline: Option<Headline>, section| match headline.is_some_and(leads) {
        true => sections.insert(0, section),
        false => sections.push(section),
    };
    for (place, it) in analysis.rankings.iter().enumerate() {
        let own = Headline::Ranking(place);
        let fastest = &analysis.runs[it.verdicts.rows[0].run];
        let warnings = || notes("Warnings of the first in the ranking", true, fastest.warnings());
        add(
            Some(own),
            ranking::section(it, answer(own, it.answer()).or_else(warnings), stems.of_ranking())?,
        );
    }
    let mut runs = shown_runs(analysis);
    if runs.len() > 1 {
        add(None, overview::section(&Vec::from_iter(runs.iter().map(|&(_, run)| run)))?);
    }
    if let Some(Headline::Ranking(leading)) = analysis.headline {
        let rows = &analysis.rankings[leading].verdicts.rows;
        runs.sort_by_key(|&(place, _)| rows.iter().take_while(|row| row.run != place).count());
    }
    for (place, run) in runs {
        let (own, stem) = (Headline::Run(place), stems.of_run(run.measured.ranks));
        add(Some(own), run::section(run, answer(own, run.answer()), &stem, analysis)?);
    }
    for (place, it) in analysis.formats.iter().enumerate() {
        let own = Headline::Formats(place);
        add(Some(own), formats::section(it, answer(own, it.answer()), stems.of_formats())?);
    }
    let first = usize::from(analysis.headline.is_some());
    for (place, plan) in (first..).zip(&analysis.forecasts) {
        sections.insert(place, forecasts::section(plan, place == 0, stems.of_forecast())?);
    }
    add_damage(&mut sections, &analysis.damage);
    Ok(Page { answer: analysis.answer.clone(), sections })
}

/// With their places. What `tune` dropped early has only its row there.
fn shown_runs(analysis: &Analysis) -> Vec<(usize, &RunAnalysis)> {
    let rows = || analysis.rankings.iter().flat_map(|ranking| &ranking.verdicts.rows);
    let is_dropped = |place, run: &RunAnalysis| {
        run.measured.is_screening()
            && rows().any(|row| row.run == place && row.standing != Ok(Standing::Fastest))
    };
    analysis.runs.iter().enumerate().filter(|&(place, run)| !is_dropped(place, run)).collect()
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
