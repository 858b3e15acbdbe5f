//! What rank 0 prints, with the labels that scripts written for PSBLAS look for.

use profile_format::study::{BackendOutcome, Schedule, Status, Study, Trial};

use super::checkpoint::Checkpoint;
use crate::terminal::{labelled, verdicts_line};
use crate::timing::median_of_slowest;
use crate::world::World;

/// `subject` are the lines on what is studied.
pub(super) fn heading(study: &Study, subject: Vec<String>) -> String {
    let Study { origin, environment, .. } = study;
    let mut lines =
        vec![format!("Haloscope {}", environment.version), labelled("launch", &origin.launch)];
    lines.extend(subject);
    lines.push(labelled("MPI library", &environment.mpi_library));
    lines.join("\n")
}

pub(super) fn schedule(schedule: &Schedule) -> String {
    [labelled("rounds", schedule.rounds), labelled("repetitions", schedule.block_products)]
        .join("\n")
}

/// What a launch did with its backends.
pub(super) enum Measured {
    Rounds,
    /// With the number of products of each backend.
    Soak {
        products: Vec<u64>,
    },
}

/// Collective. A block for each backend, and where the results are if they were saved.
pub(super) fn backends(
    world: &World,
    checkpoint: &Checkpoint,
    measured: &Measured,
    is_saved: bool,
) -> String {
    let allreduces_s = checkpoint.study().conditions.allreduces_s.clone();
    let allreduce_s = median_of_slowest(world, allreduces_s.into_iter());
    let (study, results) = (checkpoint.study(), &checkpoint.results);
    let details = |place: usize, outcome| match measured {
        Measured::Rounds => times(world, &study, outcome),
        Measured::Soak { products } => soaked(products[place]),
    };
    let mut lines =
        Vec::from_iter(allreduce_s.map(|it| labelled("allreduce  [s]", fortran_exponent(it))));
    for (place, outcome) in study.backends.iter().enumerate() {
        lines.extend([String::new(), labelled("comm backend", &outcome.name)]);
        let reason = outcome.reason.as_deref().unwrap_or_default();
        match outcome.status {
            Status::Ok => lines.extend(details(place, outcome)),
            Status::Unsupported => lines.push(labelled("unsupported", reason)),
            Status::Failed => lines.push(labelled("failed", reason)),
        }
    }
    if is_saved {
        lines.extend([
            String::new(),
            labelled("results", results.path().display()),
            verdicts_line(results.root()),
        ]);
    }
    lines.join("\n")
}

fn soaked(products: u64) -> Vec<String> {
    vec![labelled("soaked", format_args!("{products} products, every halo and result intact"))]
}

/// Collective. Medians over the rounds of the slowest rank's times.
fn times(world: &World, study: &Study, outcome: &BackendOutcome) -> Vec<String> {
    let all = study.rounds.iter().flat_map(|round| &round.trials);
    let trials = all.filter(|trial| trial.backend == outcome.name && !trial.control);
    let products = f64::from(study.schedule.block_products);
    let setups = trials.clone().map(|trial| trial.setup_s(&study.schedule));
    let setup = median_of_slowest(world, setups).unwrap_or(f64::NAN);
    let slowdown = |trial: &Trial| Some(world.max(trial.recorded_s?) / world.max(trial.products_s));
    let recorded = median_of_slowest(world, trials.clone().filter_map(slowdown));
    let total = median_of_slowest(world, trials.map(|trial| trial.products_s)).unwrap_or(f64::NAN);
    let mut lines = vec![
        labelled("total time [s]", fortran_exponent(total)),
        labelled("avg time   [s]", fortran_exponent(total / products)),
        labelled("setup time [s]", fortran_exponent(setup)),
        labelled("verified", format_args!("within {:.1e}", outcome.error.unwrap_or(f64::NAN))),
    ];
    let cost = |recorded: f64| format!("{:+.1}% a product", 100.0 * (recorded - 1.0));
    lines.extend(recorded.map(|recorded| labelled("when recorded", cost(recorded))));
    lines
}

/// Like Fortran's `ES12.5`.
fn fortran_exponent(value: f64) -> String {
    let text = format!("{value:.5E}");
    match text.split_once('E').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}E{exponent:+03}"),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::fortran_exponent;

    #[test]
    fn times_are_spelled_as_psblas_spells_them() {
        assert_eq!(fortran_exponent(0.001_234_56), "1.23456E-03");
        assert_eq!(fortran_exponent(12.0), "1.20000E+01");
        assert_eq!(fortran_exponent(0.0), "0.00000E+00");
    }
}
