//! Which backend to use, in words.

use paired_stats::{BreakEven, Reach, Verdict};
use profile_format::study::BASELINE;

use crate::display::{count, list, percent, seconds, time_interval, whole};
use crate::judge::{Choice, Keep, Lead, Leaning, OpenSaving, Saver, Solve, Switch};

/// An open question about a saving below this share of a product is as good as settled.
const NEGLIGIBLE: f64 = 0.05;

pub(super) fn sentences(choice: &Choice, ranks: Option<u32>) -> String {
    match *choice {
        Choice::Soak { ref intact } => {
            format!("A soak times nothing. Every halo and result was intact with {}.", list(intact))
        }
        Choice::NoUsableBackend => "No verdict: no backend could be used.".to_owned(),
        Choice::NoFinishedRound => "No verdict: no round was finished on every rank.".to_owned(),
        Choice::NoHalo { product_s } => {
            let why = match ranks {
                Some(1) => "One rank has no halo",
                _ => "No rank needs another's entries",
            };
            let time = seconds(product_s);
            format!("{why}, so there is no backend to choose. A product takes {time}.")
        }
        Choice::NoBaseline { ref fastest, product_s } => format!(
            "No verdict: {BASELINE}, the baseline, was not timed. {fastest} has the lowest median, \
             {} a product.",
            seconds(product_s)
        ),
        Choice::OnlyBaseline { product_s } => format!(
            "Only {BASELINE} was timed, at {} a product, so there is nothing to compare.",
            seconds(product_s)
        ),
        Choice::Leaning(ref it) => leaning(it),
        Choice::Switch(ref it) => switch(it),
        Choice::Keep(ref it) => keep(it),
        Choice::ForSolve(ref it) => {
            Vec::from_iter([solve(it)].into_iter().chain(solve_qualifiers(it))).join(" ")
        }
    }
}

pub(super) fn solve(Solve { products, baseline_s, best, likely, .. }: &Solve) -> String {
    let (solve, total) = (count(*products, "product"), seconds(*baseline_s));
    let amount = |it: &Saver| {
        format!("{} ({})", seconds(it.saving.seconds), time_interval(it.saving.interval))
    };
    if let Some(best) = best {
        return format!(
            "Use {} for a solve of {solve}: it saves {} of the {total} that {BASELINE} takes, set-up included.",
            best.backend,
            amount(best)
        );
    }
    let mut text = format!(
        "Keep {BASELINE} for a solve of {solve}: no backend is measurably ahead of its {total}, set-up included."
    );
    if let Some(likely) = likely {
        text += &format!(" {} is likely to save {}", likely.backend, amount(likely));
        if let Some(high) = likely.sure_from.filter(|high| high > products) {
            text += &format!(", and is sure to pay off from about {}", count(high, "product"));
        }
        text += ".";
    }
    text
}

pub(super) fn solve_qualifiers(solve: &Solve) -> impl Iterator<Item = String> {
    let recommended = if solve.best.is_some() || solve.likely.is_none() { "it" } else { BASELINE };
    ties(&solve.tied, recommended).into_iter()
}

fn ties(tied: &[String], recommended: &str) -> Option<String> {
    (!tied.is_empty()).then(|| format!("{} cannot be told apart from {recommended}.", list(tied)))
}

/// How far a verdict from `launches` reaches.
pub(super) fn reach(reach: Reach, launches: usize) -> String {
    match reach {
        Reach::OneLaunch => "This speaks for one launch only, and another may differ.".to_owned(),
        Reach::TheseLaunches => {
            format!(
                "This speaks for these {} only, and another may differ.",
                count(launches, "launch")
            )
        }
        Reach::AnyLaunch => format!("This rests on {}.", count(launches, "launch")),
    }
}

fn switch(
    Switch { backend, break_even, saving, exceeds_exchange, baseline_s, tied }: &Switch,
) -> String {
    let when = match *break_even {
        BreakEven {
            verdict: Verdict::After,
            n: Some(n @ 1..),
            low: Some(low),
            high: Some(high),
            ..
        } => {
            let (n, [low, high]) = (count(n, "product"), [low, high].map(|n| whole(n as f64)));
            format!("pays off against {BASELINE} after about {n} ({low} to {high})")
        }
        BreakEven { verdict: Verdict::After, high: Some(high), .. } => {
            format!("pays off against {BASELINE} within {}", count(high, "product"))
        }
        _ => format!("is ahead of {BASELINE} from the first product"),
    };
    let mut text =
        format!("Use {backend}: it {when}, and saves {} of each product", percent(*saving));
    if let Some(gain) = break_even.gain_interval_s {
        text += &format!(
            " ({} to {})",
            percent(gain.low / baseline_s),
            percent(gain.high / baseline_s)
        );
    }
    let mut sentences = vec![text + "."];
    sentences.extend(ties(tied, "it"));
    if *exceeds_exchange {
        sentences.push(format!("That is more than {BASELINE}'s whole exchange takes, so not all of it may carry over to a solver."));
    }
    sentences.join(" ")
}

fn keep(keep: &Keep) -> String {
    let mut text = match keep.open {
        OpenSaving::Unknown => format!(
            "Keep {BASELINE} for now: it is too noisy to tell whether another backend is faster."
        ),
        OpenSaving::Nothing => format!("Keep {BASELINE}: every other backend is slower."),
        OpenSaving::AtMost(share @ ..NEGLIGIBLE) => format!(
            "Keep {BASELINE}: no backend is measurably faster over whole products, and none can \
             save more than {} of one.",
            percent(share)
        ),
        OpenSaving::AtMost(share) => format!(
            "Keep {BASELINE} for now: it is too noisy to tell whether another backend is faster, \
             and a saving of up to {} of a product is not ruled out.",
            percent(share)
        ),
    };
    if let Some((backend, ahead, launches)) = &keep.disputed {
        text += &format!(" {backend} is ahead in {ahead} of {}.", count(*launches, "launch"));
    }
    if let Some((backend, products)) = &keep.for_short_solves {
        let products = count(*products, "product");
        text += &format!(" {backend} is cheaper to set up, and ahead below about {products}.");
    }
    if let Some((backend, share)) = &keep.faster_exchange {
        let share = percent(*share);
        text += &format!(" On its own, {backend}'s exchange is faster, by {share} of a product.");
    }
    text
}

fn leaning(Leaning { baseline_s, lead, products, reason }: &Leaning) -> String {
    let solve = products.map(|n| format!(" for {}", count(n, "product"))).unwrap_or_default();
    let baseline = seconds(*baseline_s);
    let Some(Lead { backend, product_s, pays_after }) = lead else {
        return format!("{BASELINE} looks best{solve}, at {baseline} a product, but {reason}.");
    };
    let pays = pays_after.filter(|&n| n > 0);
    let pays = pays.map(|n| format!(", and would pay off after about {}", count(n, "product")));
    format!(
        "{backend} looks best{solve}, at {} a product against {baseline} for {BASELINE}{}, but \
         {reason}.",
        seconds(*product_s),
        pays.unwrap_or_default()
    )
}
