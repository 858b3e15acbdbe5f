//! AUTO beside MKL, as a Markdown table. `benchmarks/mkl` installs MKL and runs this.

mod input;
mod peer;

use std::env;
use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use input::{Rows, random};
use mpi::traits::Communicator;
use peer::Mkl;
use spmv_core::{Cpu, CpuFormat, Operator};

type Outcome<T> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 15;
const CONVERSIONS: usize = 5;
/// A turn repeats the product until it has been through this many entries.
const ENTRIES_IN_A_TURN: usize = 10_000_000;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let (Some(library), [threads, sources @ ..]) = (env::var_os("MKL_RT"), &arguments[..]) else {
        println!("skipped: the comparison needs MKL; run benchmarks/mkl");
        return Ok(());
    };
    let universe = mpi::initialize().ok_or("MPI was started twice")?;
    let cpu = Cpu::new(threads.parse()?)?;

    println!(
        "\n| Matrix | Threads | Entries | MKL, µs | AUTO, µs | × MKL | CSR, × MKL | Bytes an entry | Time over limit | Conversion | Update |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    let mut product_of_ratios = 1.0;
    for source in sources {
        product_of_ratios *= compare(&universe.world(), &cpu, Path::new(&library), source)?;
    }
    let mean = product_of_ratios.powf(1.0 / sources.len() as f64);
    println!("| Geometric mean | | | | | {mean:.2} | | | | | |");
    Ok(())
}

/// Prints one line of the table, and returns MKL's time over AUTO's.
fn compare(world: &impl Communicator, cpu: &Cpu, library: &Path, source: &str) -> Outcome<f64> {
    let rows = Rows::load(world, source)?;
    let mut matrix = rows.to_matrix(world)?;
    let convert = |format| Operator::on_cpu(&matrix, cpu, format);
    let conversions = (0..CONVERSIONS)
        .map(|_| convert(CpuFormat::Auto).map(|a| a.storage().conversion.as_secs_f64()));
    let conversion = median(conversions.collect::<Result<_, _>>()?);
    let (mut auto, mut csr) = (convert(CpuFormat::Auto)?, convert(CpuFormat::Csr)?);
    let mkl = Mkl::new(library, &rows, cpu.threads())?;

    let entries = rows.values.len();
    let is_halved = auto.storage().description.contains("half-stored");
    let needed = if is_halved { (entries + rows.count()) / 2 } else { entries };
    let stream = Stream::new(needed);

    let x: Vec<f64> = (0..rows.cols).map(random).collect();
    let [mut y_mkl, mut y_auto, mut y_csr, mut y_stream] =
        [(); 4].map(|()| vec![0.0; rows.count()]);
    let [mkl_time, auto_time, csr_time, limit] = race(
        ENTRIES_IN_A_TURN.div_ceil(entries.max(1)),
        [
            &mut || mkl.multiply(&x, &mut y_mkl),
            &mut || auto.multiply(1.0, &x, 0.0, &mut y_auto).expect("one rank cannot fail"),
            &mut || csr.multiply(1.0, &x, 0.0, &mut y_csr).expect("one rank cannot fail"),
            &mut || stream.pass(&x, &mut y_stream),
        ],
    );
    let mut update = || {
        matrix
            .set_values(&rows.values)
            .and_then(|()| auto.update_values(&matrix))
            .expect("they fit")
    };
    let [update_time, csr_time_then] = race(
        1,
        [&mut update, &mut || {
            csr.multiply(1.0, &x, 0.0, &mut y_csr).expect("one rank cannot fail")
        }],
    );
    let agrees =
        |y: &[f64]| y.iter().zip(&y_mkl).all(|(a, b)| (a - b).abs() < 1e-10 * (1.0 + b.abs()));
    if !agrees(&y_auto) || !agrees(&y_csr) {
        return Err(format!("{source}: the products differ from MKL's").into());
    }

    let over_limit =
        if cpu.threads() == 1 { format!("{:.2}", auto_time / limit) } else { "n/a".into() };
    println!(
        "| {} | {} | {entries} | {:.0} | {:.0} | {:.2} | {:.2} | {:.1} | {over_limit} | {:.0} | {:.1} |",
        source.rsplit('/').next().unwrap_or(source),
        cpu.threads(),
        1e6 * mkl_time,
        1e6 * auto_time,
        mkl_time / auto_time,
        mkl_time / csr_time,
        auto.storage().bytes as f64 / entries as f64,
        conversion / csr_time,
        update_time / csr_time_then,
    );
    Ok(mkl_time / auto_time)
}

/// The median seconds of each runner, over rounds in which they take turns to go first.
fn race<const N: usize>(repeats: usize, runners: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [const { Vec::new() }; N];
    for round in 0..ROUNDS {
        for runner in (0..N).map(|turn| (round + turn) % N) {
            // The last runner's threads fall asleep, and this one's data comes into the cache.
            std::thread::sleep(Duration::from_millis(2));
            runners[runner]();
            let began = Instant::now();
            (0..repeats).for_each(|_| runners[runner]());
            times[runner].push(began.elapsed().as_secs_f64() / repeats as f64);
        }
    }
    times.map(median)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The least that one thread's product must do: read the values and x, and write y.
struct Stream(Vec<u64>);

impl Stream {
    fn new(count: usize) -> Self {
        let mut values = Vec::<u64>::with_capacity(count);
        // Huge pages, as the formats have.
        #[cfg(target_os = "linux")]
        // SAFETY: the advice changes no contents.
        unsafe {
            let page = values.as_mut_ptr().map_addr(|address| address & !4095);
            libc::madvise(page.cast(), 8 * count, libc::MADV_HUGEPAGE);
        }
        values.resize(count, 1);
        Self(values)
    }

    fn pass(&self, x: &[f64], y: &mut [f64]) {
        // One word brings in its whole cache line.
        black_box(self.0.iter().step_by(8).sum::<u64>());
        y.iter_mut().zip(x).for_each(|(y, x)| *y = 2.0 * x);
    }
}
