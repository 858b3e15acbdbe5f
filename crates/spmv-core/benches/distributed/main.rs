//! Two ranks: our exchanges beside bare MPI, and our product beside PETSc's, as Markdown tables.
//! `benchmarks/distributed` runs this.

mod bare;
mod overlap;
mod petsc;
mod race;

use std::hint::black_box;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use race::{Outcome, Runner, median, race, say};
use spmv_core::{Backend, Cpu, CpuFormat, Matrix, Operator};

fn main() -> Outcome {
    let universe = mpi::initialize().ok_or("MPI was started twice")?;
    let world = universe.world();
    if world.size() != 2 {
        println!("skipped: this needs two ranks; run benchmarks/distributed");
        return Ok(());
    }
    let cpu = Cpu::new(1)?;
    if std::env::args().any(|word| word == "overlap") {
        return overlap::run(&world, &cpu);
    }
    say(
        &world,
        "| Message | Backend | Ours, µs | Bare, µs | Over bare | × P2P |\n|---|---|--:|--:|--:|--:|",
    );
    exchanges(&world, &cpu, 3_000)?;
    exchanges(&world, &cpu, 80_000)?;
    product(&world, &cpu)
}

/// Every exchange, ours or bare, first copies x into its send buffer and last reads each cache line
/// that it received, so the data is always fresh and really crosses to the other core.
fn exchanges(world: &SimpleCommunicator, cpu: &Cpu, bytes: usize) -> Outcome {
    /// Where buffers happen to lie moves an exchange by a tenth, so each is opened this often.
    const OPENINGS: usize = 15;
    let len = bytes / size_of::<f64>();
    let peers_first = (1 - world.rank() as u64) * len as u64;
    let matrix =
        Matrix::from_rows(world, len, (0..len as u64).map(|row| [(peers_first + row, 1.0)]))?;

    let mut samples = vec![Vec::new(); 2 * Backend::ALL.len()];
    for _ in 0..OPENINGS {
        for (&backend, samples) in Backend::ALL.iter().zip(samples.chunks_mut(2)) {
            let values = vec![f64::from(world.rank()); len];
            let mut ours = Operator::on_cpu(&matrix, cpu, CpuFormat::Csr)?;
            let (x, mut y) = (ours.vector(&values)?, ours.vector(&values)?);
            ours.open(backend)?;
            let mut bare = bare::Exchange::open(backend, world.rank(), len);
            let runners: Vec<Runner> = vec![
                Box::new(|| ours.exchange_only(&x, &mut y).expect("the exchange works")),
                Box::new(|| {
                    bare.run(&values);
                    black_box(
                        bare.received()
                            .iter()
                            .step_by(8)
                            .fold(0, |bits, value| bits | value.to_bits()),
                    );
                }),
            ];
            let times = race(world, 7, 200, runners);
            samples.iter_mut().zip(times).for_each(|(samples, time)| samples.push(time));
            assert!(ours.damaged_peers(&x)?.is_empty());
            assert!(bare.received().iter().all(|&value| value == f64::from(1 - world.rank())));
            ours.close()?;
            bare.close();
        }
    }
    let times: Vec<_> = samples.into_iter().map(|samples| 1e6 * median(samples)).collect();
    for (backend, pair) in Backend::ALL.iter().zip(times.chunks(2)) {
        let (ours, bare, p2p, size) = (pair[0], pair[1], times[0], bytes / 1000);
        say(
            world,
            &format!(
                "| {size} kB | {backend} | {ours:.2} | {bare:.2} | {:.2} | {:.2} |",
                ours / bare,
                p2p / ours
            ),
        );
    }
    Ok(())
}

/// The 7-point pattern on a 100³ grid, with unsymmetric random values.
fn product(world: &SimpleCommunicator, cpu: &Cpu) -> Outcome {
    const SIDE: u64 = 100;
    let random = |seed: u64| {
        0.5 + (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11) as f64 / (1_u64 << 53) as f64
    };
    let row = |row: u64| {
        let neighbours = [1, SIDE, SIDE * SIDE].into_iter().flat_map(move |step| {
            let place = row / step % SIDE;
            [(place > 0).then(|| row - step), (place < SIDE - 1).then(|| row + step)]
        });
        neighbours
            .flatten()
            .chain([row])
            .map(|column| (column, random(row << 24 | column)))
            .collect::<Vec<_>>()
    };
    let len = SIDE.pow(3) / 2;
    let rows = world.rank() as u64 * len..(world.rank() as u64 + 1) * len;
    let x: Vec<_> = rows.clone().map(random).collect();

    let matrix = Matrix::from_rows(world, x.len(), rows.clone().map(row))?;
    let mut ours = Operator::on_cpu(&matrix, cpu, CpuFormat::Auto)?;
    let peer = petsc::Product::new(rows.map(|number| (number, row(number))), &x)?;
    let mut y = vec![0.0; x.len()];
    let runners: Vec<Runner> = vec![
        Box::new(|| ours.multiply(1.0, &x, 0.0, &mut y).expect("the product works")),
        Box::new(|| peer.multiply()),
    ];
    let times = race(world, 31, 10, runners);
    assert!(
        y.iter().zip(peer.y()).all(|(ours, theirs)| (ours - theirs).abs() < 1e-12),
        "the products differ"
    );
    let (ours, theirs) = (1e6 * times[0], 1e6 * times[1]);
    say(
        world,
        &format!(
            "\n100³ Laplacian: PETSc {theirs:.0} µs, AUTO {ours:.0} µs, {:.2}× PETSc",
            theirs / ours
        ),
    );
    Ok(())
}
