//! What the numbers of a run mean, in sentences, each with what to try.

use profile_format::study::BASELINE;

use crate::model::{Backend, Note, Run, Source, WHOLE_PROGRAM};
use crate::stats::{median, ratio};
use crate::words::{bytes, percent, seconds};

/// Below this share of the time, a cost is not worth a user's attention.
const SMALL: f64 = 0.05;
/// Above this share of the time, a cost is the thing to work on.
const LARGE: f64 = 0.25;

pub(super) fn of(run: &Run) -> Vec<Note> {
    if run.emulated {
        return Vec::new();
    }
    let rules: [fn(&Run) -> Option<Note>; 10] = [
        exposed,
        communication,
        overlap,
        imbalance,
        late_neighbour,
        bandwidth,
        launch_bound,
        cold_setup,
        recording_cost,
        unrecorded,
    ];
    rules.iter().filter_map(|rule| rule(run)).collect()
}

/// The backend that the user will run.
fn chosen(run: &Run) -> Option<&Backend> {
    run.backend(run.recommended.as_deref().unwrap_or(BASELINE)).or(run.timed_backends().next())
}

fn exposed(run: &Run) -> Option<Note> {
    let backend = chosen(run)?;
    let (name, product_s) = (&backend.name, backend.product_s?);
    let share = ratio(backend.exposed_s?, product_s)?;
    let text = if backend.exposed_interval_s.map_or(share > 0.0, |interval| interval.low > 0.0) {
        format!(
            "With {name}, a product takes {} longer than compute alone: {} of it is exposed communication.",
            seconds(backend.exposed_s?),
            percent(share)
        )
    } else {
        let exchange = percent(ratio(backend.exchange_s?, product_s)?);
        let text = format!(
            "With {name}, a product is not measurably slower than compute alone, and the exchange on its own is {exchange} of one."
        );
        return Some(Note::new(
            "exposed_communication",
            text,
            "Look to the format first: compare them with `spmv-bench formats`.",
        ));
    };
    let advice = match share {
        ..SMALL => "No backend can gain more than that; compare formats with `spmv-bench formats`.",
        _ if run.setting.get("overlap") == Some("no") => {
            "Drop --no-overlap to hide it behind compute."
        }
        _ if run.setting.get("partition") == Some("block") => {
            "Try --partition graph for a smaller halo, or fewer ranks with more threads."
        }
        _ => "Try fewer ranks with more threads each.",
    };
    Some(Note::new("exposed_communication", text, advice))
}

fn communication(run: &Run) -> Option<Note> {
    let whole = run.breakdown.iter().find(|breakdown| breakdown.name == WHOLE_PROGRAM)?;
    let share = whole.mean.communication_share().filter(|&share| share >= LARGE)?;
    let text = format!(
        "The mean rank spends {} of its time communicating, waiting included.",
        percent(share)
    );
    Some(Note::new(
        "communication",
        text,
        "See in the call tree which calls take it; overlap them with compute, or use fewer ranks.",
    ))
}

fn overlap(run: &Run) -> Option<Note> {
    let backend = chosen(run).filter(|_| run.setting.get("overlap") == Some("yes"))?;
    let hidden = backend.hidden_share.filter(|&hidden| hidden < 0.5)?;
    ratio(backend.exchange_s?, backend.product_s?).filter(|&share| share >= SMALL)?;
    let text = format!(
        "Only {} of {}'s exchange is hidden behind compute.",
        percent(hidden),
        backend.name
    );
    Some(Note::new(
        "overlap",
        text,
        "MPI may move data only inside its calls: try its asynchronous progress, with a core to spare.",
    ))
}

fn imbalance(run: &Run) -> Option<Note> {
    let slowest = run.slowest_ranks.first().filter(|slowest| slowest.above_mean >= 2.0 * SMALL)?;
    let text = format!(
        "Rank {} on {} computes {} longer than the mean rank, and the others wait for it.",
        slowest.rank,
        slowest.host,
        percent(slowest.above_mean)
    );
    let advice = if run.compute_s.is_some() {
        "Check that host and the binding, or try another --partition."
    } else {
        "Check that host, or give that rank less work."
    };
    Some(Note::new("imbalance", text, advice))
}

fn late_neighbour(run: &Run) -> Option<Note> {
    let of_chosen =
        run.waiting.iter().find(|row| chosen(run).is_some_and(|backend| backend.name == row.name));
    let waiting = of_chosen.or(run.waiting.iter().max_by_key(|row| row.waits))?;
    let late_s = waiting.late_s + waiting.late_in_start_s;
    let late = ratio(late_s, late_s + waiting.transfer_s)?;
    let scope = if run.backends.is_empty() { "In" } else { "With" };
    Some(match waiting.latest_rank.filter(|_| late >= 0.5) {
        Some(rank) => Note::new(
            "late_neighbour",
            format!(
                "{scope} {}, {} of the waiting is for a neighbour that has not sent yet, most of all rank {rank}.",
                waiting.name,
                percent(late)
            ),
            "A faster transport will not remove that: balance the work, and bind the ranks.",
        ),
        None => Note::new(
            "transfer",
            format!(
                "{scope} {}, {} of the waiting comes after every neighbour has sent, so it is transfer.",
                waiting.name,
                percent(1.0 - late)
            ),
            "A smaller halo or a faster backend shortens it.",
        ),
    })
}

fn bandwidth(run: &Run) -> Option<Note> {
    let bandwidth = run.bandwidth?;
    let share = bandwidth.share?;
    let text = format!(
        "Compute moves {}/s, {} of the measured memory bandwidth of {}/s.",
        bytes(bandwidth.bytes_per_s),
        percent(share),
        bytes(bandwidth.limit_bytes_per_s?)
    );
    let advice = match share {
        _ if run.warnings.iter().any(|warning| warning.kind == "in_cache") => {
            "Memory is not the limit for a matrix in cache: try a larger one."
        }
        ..0.7 => "There is room: compare formats with `spmv-bench formats`.",
        _ if run.format.as_deref() == Some("AUTO") => {
            "That is near the limit: only more nodes or devices will help."
        }
        _ => "That is near the limit: only moving fewer bytes helps, so try the AUTO format.",
    };
    Some(Note::new("bandwidth", text, advice))
}

fn launch_bound(run: &Run) -> Option<Note> {
    let launched = run.streams.iter().filter_map(|work| {
        Some((work.launch_s? * work.visits as f64, work.device_s * work.visits as f64))
    });
    let (launch_s, device_s) =
        launched.fold((0.0, 0.0), |sums, (launch, device)| (sums.0 + launch, sums.1 + device));
    let text = format!(
        "Launching GPU work takes the host {}, longer than the {} that the work takes.",
        seconds(launch_s),
        seconds(device_s)
    );
    (launch_s > device_s)
        .then(|| Note::new("launch_bound", text, "Give each GPU more rows: use fewer ranks."))
}

fn cold_setup(run: &Run) -> Option<Note> {
    let backend = chosen(run).filter(|backend| backend.break_even.verdict.pays_off())?;
    let (cold_s, warm_s) = (backend.cold_setup_s?, backend.setup_s?);
    let text = format!(
        "The first opening of {} took {}, against {} later; the verdict is for later ones.",
        backend.name,
        seconds(cold_s),
        seconds(warm_s)
    );
    (cold_s > 2.0 * warm_s).then(|| Note::new("cold_setup", text, "If your solver opens it only once, go by the cold break-even, which `spmv-bench sweep` measures."))
}

fn recording_cost(run: &Run) -> Option<Note> {
    let cost = median(run.backends.iter().filter_map(|backend| backend.recording_cost))?;
    let text = format!(
        "Recording slows a product by {}. The verdicts come from unrecorded blocks, but the profile includes it.",
        percent(cost)
    );
    (cost >= 2.0 * SMALL).then(|| {
        Note::new("recording_cost", text, "`analyzer score` writes a filter that cuts it.")
    })
}

fn unrecorded(run: &Run) -> Option<Note> {
    let (text, advice) = match (run.source, run.backends.is_empty()) {
        (Source::Haloscope, false)
            if run.regions.is_empty() && run.rounds > 0 && !run.traffic.is_empty() =>
        {
            (
                "No profile was recorded, so communication is not split into its parts.",
                "Set TRACE=profile, or TRACE=trace for a timeline too.",
            )
        }
        (Source::Haloscope, true) if run.breakdown.is_empty() && !run.regions.is_empty() => (
            "No region says whether it is communication or compute.",
            "Give spans a field such as `role = \"communication\"`.",
        ),
        _ => return None,
    };
    Some(Note::new("unrecorded", text, advice))
}
