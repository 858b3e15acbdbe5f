//! Which configuration to use, in words.

use paired_stats::{Interval, Reach, Standing};
use profile_format::study::Configuration;

use super::answer::limits;
use super::choice;
use crate::display::{count, figure, seconds, time_interval};
use crate::judge::{MatrixRanking, RankedRun, SetAside};
use crate::model::Run;

/// A row of a ranking, named by what sets it apart from the others.
pub(crate) struct RowName {
    pub(crate) long: String,
    /// For a chart, where `4×2` is four ranks of two threads.
    pub(crate) short: String,
}

/// Each setting's value, and what follows it in a long name.
type Setting = (fn(&Configuration) -> &str, &'static str);
const SETTINGS: [Setting; 6] = [
    (|it| &it.partition, " partition"),
    (|it| &it.format, ""),
    (|it| if it.device == "cpu" { "CPU" } else { "GPU" }, ""),
    (|it| it.staging.as_deref().unwrap_or_default(), " staging"),
    (|it| if it.overlap { "overlap" } else { "no overlap" }, ""),
    (|it| &it.window, " window"),
];

/// `runs` are those of the ranking's rows, in their order.
pub(crate) fn row_names(ranking: &MatrixRanking, runs: &[&Run]) -> Vec<RowName> {
    let all = Vec::from_iter(runs.iter().filter_map(|run| run.configuration()));
    let differs = |(value, _): &&Setting| all.iter().any(|it| value(it) != value(all[0]));
    let settings = Vec::from_iter(SETTINGS.iter().filter(differs));
    let name = |((row, run), own): ((&RankedRun, &&Run), &&Configuration)| {
        let (ranks, threads) = (run.ranks.unwrap_or(1), own.threads);
        let mut long = format!("{} of {}", count(ranks, "rank"), count(threads, "thread"));
        let mut short = format!("{ranks}×{threads}");
        // A lone rank has no use for a partition or a backend.
        let values = settings.iter().map(|(value, noun)| (value(own), *noun));
        let values =
            values.filter(|&(value, noun)| !value.is_empty() && (ranks > 1 || noun.is_empty()));
        for (value, noun) in values.chain((ranks > 1).then_some((&*row.backend, ""))) {
            long += &format!(", {value}{noun}");
            short += &format!(", {value}");
        }
        RowName { long, short }
    };
    ranking.rows.iter().zip(runs).zip(&all).map(name).collect()
}

pub(crate) fn ranking_answer(ranking: &MatrixRanking, matrix: &str, names: &[RowName]) -> String {
    let compared = 1 + ranking.rows[1..].iter().filter(|row| row.times_best.is_some()).count();
    let (best, name) = (&ranking.rows[0], &names[0].long);
    let interval = best.time.interval.map(|it| format!(" ({})", time_interval(it)));
    let time = seconds(best.time.median) + &interval.unwrap_or_default();
    let lead = match compared {
        1 => format!("The configurations for {matrix} cannot be ranked. With {name},"),
        _ => format!("The fastest of {} for {matrix} is {name}:", count(compared, "configuration")),
    };
    let mut sentences = vec![format!("{lead} {} takes {time}.", work(ranking))];
    if compared == 1 && best.launches == 1 {
        sentences.push(choice::reach(Reach::OneLaunch, 1));
    }
    let named = |standing| {
        let rows = ranking.rows.iter().zip(names);
        Vec::from_iter(rows.filter(|(row, _)| row.standing == Ok(standing)))
    };
    match named(Standing::Tied)[..] {
        [] => {}
        [(_, name)] => sentences.push(format!("It cannot be told apart from {}.", name.long)),
        ref tied => {
            sentences.push(format!("It cannot be told apart from {}.", count(tied.len(), "other")))
        }
    }
    if let Some((row, name)) = named(Standing::Slower).first() {
        let next = if named(Standing::Tied).is_empty() { "Next" } else { "Surely slower" };
        let ratio = times_best(row).unwrap_or_default();
        sentences.push(format!("{next} is {}, at {ratio} times as long.", name.long));
    }
    if compared > 1 && !named(Standing::Unchecked).is_empty() {
        sentences.push(format!(
            "Launches differ, and it takes {} of each configuration to be sure of the order; \
             spmv-bench tune makes them.",
            ranking.launches_needed
        ));
    }
    if let distorted @ 1.. = ranking.rows.len() - compared {
        let runs = count(distorted, "run");
        sentences.push(format!("That leaves out {runs} with distorted times."));
    }
    if ranking.products.is_some() && !ranking.counts_preparation {
        sentences.push(
            "Partitioning and conversion are left out, since not all results have them.".into(),
        );
    }
    sentences.extend(limits(ranking.distortion, ranking.is_complete));
    sentences.join(" ")
}

/// What a ranking's times are those of.
pub(crate) fn work(ranking: &MatrixRanking) -> String {
    let solve = |products| format!("a solve of {} with its set-up", count(products, "product"));
    ranking.products.map_or("a product".to_owned(), solve)
}

/// Such as `1.40 (1.32 to 1.47)`.
pub(crate) fn times_best(row: &RankedRun) -> Option<String> {
    let ends = |Interval { low, high }| format!(" ({low:.2} to {high:.2})");
    Some(figure(row.times_best?) + &row.times_best_interval.map(ends).unwrap_or_default())
}

pub(crate) fn standing(row: &RankedRun) -> &'static str {
    match row.standing {
        Ok(Standing::Fastest) => "fastest",
        Ok(Standing::Tied) => "tied",
        Ok(Standing::Slower) => "slower",
        Ok(Standing::Unchecked) => "unchecked",
        Err(SetAside::Screened) => "screened",
        Err(SetAside::Distorted(distortion)) => distortion.adjective(),
    }
}
