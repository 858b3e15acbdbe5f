//! The GPU's speed, for `scripts/gpu-check`.
//!
//!     gpu formats MATRIX...   AUTO and HLG beside cuSPARSE and the copy bandwidth, and a CG iteration
//!     gpu tuning MATRIX...    the alternatives to the tuning beside its defaults
//!
//! Each figure is printed as soon as it is known, since a time limit may end the run: a line of
//! the word `figure`, the matrix, the quantity and the value, with tabs between them.

mod timing;

use std::env;
use std::error::Error;

use spmv_core::{ErrorKind, Gpu, GpuFormat, Matrix, Partition};
use timing::{Candidate, Problem, median_times};

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let [task, matrices @ ..] = &arguments[..] else {
        println!("skipped: the comparison needs a GPU; run scripts/gpu-check");
        return Ok(());
    };
    let universe = mpi::initialize().ok_or("MPI was started twice")?;
    let gpu = Gpu::open(0)?;
    let alternatives = match task.as_str() {
        "formats" => None,
        "tuning" => Some(gpu.tuning_alternatives()?),
        _ => return Err(format!("there is no task '{task}'").into()),
    };
    for name in matrices {
        let matrix = Matrix::generate(&universe.world(), &name.parse()?, Partition::Block)?;
        let problem = Problem::new(matrix);
        let figure =
            |quantity: &str, value: f64| println!("figure\t{name}\t{quantity}\t{value:.4}");
        match &alternatives {
            None => compare_formats(&gpu, &problem, figure)?,
            Some(alternatives) => compare_tunings(&gpu, alternatives, &problem, figure)?,
        }
    }
    Ok(())
}

/// Nothing where the format does not suit the matrix, or cuSPARSE is missing.
fn convert(problem: &Problem, gpu: &Gpu, format: GpuFormat) -> Outcome<Option<Candidate>> {
    match problem.convert(gpu, format) {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            println!("{format} is unsupported: {error}");
            Ok(None)
        }
        converted => Ok(Some(problem.verified(converted?, format)?)),
    }
}

fn compare_formats(gpu: &Gpu, problem: &Problem, figure: impl Fn(&str, f64)) -> Outcome<()> {
    let bandwidth = gpu.memory_bandwidth()?;
    figure("copy GB/s", bandwidth / 1e9);
    let (mut formats, mut candidates) = (Vec::new(), Vec::new());
    for &format in GpuFormat::ALL {
        if let Some(candidate) = convert(problem, gpu, format)? {
            println!("{format}: {}", candidate.description());
            formats.push(format);
            candidates.push(candidate);
        }
    }
    let times = median_times(&mut Vec::from_iter(&mut candidates))?;
    for ((format, candidate), time) in formats.iter().zip(&candidates).zip(&times) {
        figure(&format!("{format} microseconds"), 1e6 * time);
        figure(&format!("{format} percent of copy"), 100.0 * candidate.bytes() / time / bandwidth);
    }
    let best_of = |chosen: fn(GpuFormat) -> bool| {
        let times = formats.iter().zip(&times).filter(|(format, _)| chosen(**format));
        times.map(|(_, &time)| time).reduce(f64::min)
    };
    let auto = best_of(|format| format == GpuFormat::Auto);
    if let Some((cusparse, auto)) = best_of(GpuFormat::is_cusparse).zip(auto) {
        figure("AUTO times cuSPARSE", cusparse / auto);
    }
    let auto = formats.iter().position(|&format| format == GpuFormat::Auto).ok_or("no AUTO")?;
    let cg = candidates[auto].time_cg()?;
    figure("CG iteration microseconds", 1e6 * cg.iteration_s);
    figure("CG iteration in products", cg.iteration_s / times[auto]);
    figure("short dot microseconds", 1e6 * cg.short_dot_s);
    Ok(())
}

fn compare_tunings(
    gpu: &Gpu,
    alternatives: &[(String, Gpu)],
    problem: &Problem,
    figure: impl Fn(&str, f64),
) -> Outcome<()> {
    for format in [GpuFormat::Auto, GpuFormat::Hlg] {
        let Some(mut usual) = convert(problem, gpu, format)? else { continue };
        println!("{format}: {}", usual.description());
        let is_launch_shape =
            |name: &str| name.starts_with("block_threads") || name.starts_with("batch");
        // The defaults against themselves show the noise.
        let control = ("control".to_owned(), gpu.clone());
        for (name, tuned) in [&control].into_iter().chain(alternatives) {
            if format == GpuFormat::Hlg && !is_launch_shape(name) {
                continue;
            }
            let Some(mut other) = convert(problem, tuned, format)? else { continue };
            if other.description() != usual.description() {
                println!("{format} with {name}: {}", other.description());
            }
            let times = median_times(&mut [&mut usual, &mut other])?;
            figure(&format!("{format} speed-up with {name}"), times[0] / times[1]);
        }
    }
    Ok(())
}
