//! AUTO beside the best of the peers' products, each told what it can use.

use std::cell::RefCell;
use std::hint::black_box;

use mpi::traits::Communicator;
use spmv_core::{Cpu, CpuFormat, Operator};

use crate::call::Work;
use crate::input::{Rows, random};
use crate::race::{agrees, median, race, time_alone};
use crate::{Outcome, Peers};

pub(crate) const HEADING: &str = "| Matrix | Entries | AUTO, µs | Best peer | × best | × MKL, general | Bytes an entry | Time over limit | Conversion | Update |
|---|--:|--:|---|--:|--:|--:|--:|--:|--:|";

const BLOCK: usize = 3;

/// Prints one line of the table, and returns the best peer's time over AUTO's.
pub(crate) fn compare(
    world: &impl Communicator,
    peers: &Peers,
    cpu: &Cpu,
    name: &str,
    rows: &Rows,
) -> Outcome<f64> {
    let mut matrix = rows.to_matrix(world)?;
    let convert = |format| Operator::on_cpu(&matrix, cpu, format);
    let conversions =
        (0..5).map(|_| convert(CpuFormat::Auto).map(|a| a.storage().conversion.as_secs_f64()));
    let conversion = median(conversions.collect::<Result<_, _>>()?);
    let (auto, mut csr) = (RefCell::new(convert(CpuFormat::Auto)?), convert(CpuFormat::Csr)?);
    let (entries, storage) = (rows.values.len(), auto.borrow().storage().clone());
    let is_halved = storage.description.contains("half-stored");
    let stream = Stream::new(if is_halved { (entries + rows.count()) / 2 } else { entries });

    let x: Vec<f64> = (0..rows.cols).map(random).collect();
    let mut y = vec![0.0; rows.count()];
    let (lower, blocks) = (rows.part(|row, column| column <= row), rows.in_blocks(BLOCK));
    let lower_blocks =
        blocks.as_ref().map(|_| rows.part(|row, column| column / BLOCK <= row / BLOCK));
    let mut own: [Work; 3] = [
        Box::new(|x, y| auto.borrow_mut().multiply(1.0, x, 0.0, y).expect("one rank cannot fail")),
        Box::new(|x, y| csr.multiply(1.0, x, 0.0, y).expect("one rank cannot fail")),
        Box::new(|x, y| stream.pass(x, y)),
    ];
    let mut others = vec![
        ("MKL", peers.mkl.product(rows, false, 1)?),
        ("AOCL", peers.aocl.product(rows, false, 1)?),
    ];
    others[0].1(&x, &mut y);
    if !own[..2].iter_mut().all(|work| agrees(work, &x, &y)) {
        return Err(format!("{name}: the products differ from MKL's").into());
    }
    if rows.count() == rows.cols {
        others.push(("MKL, symmetric", peers.mkl.product(&lower, true, 1)?));
        others.push(("AOCL, symmetric", peers.aocl.product(&lower, true, 1)?));
    }
    if let (Some(blocks), Some(lower_blocks)) = (&blocks, &lower_blocks) {
        others.push(("MKL, blocks", peers.mkl.product(rows, false, BLOCK)?));
        others.push(("MKL, symmetric blocks", peers.mkl.product(lower_blocks, true, BLOCK)?));
        others.push(("AOCL, blocks", peers.aocl.product(blocks, false, BLOCK)?));
    }
    // This drops the symmetric kinds where the matrix is not.
    others.retain_mut(|(_, work)| agrees(work, &x, &y));

    let mut runners = Vec::from_iter(own.iter_mut().chain(others.iter_mut().map(|(_, work)| work)));
    let times = race(entries, &x, &mut y, &mut runners);
    let [auto_time, csr_time, limit, general] = [0, 1, 2, 3].map(|runner| times[runner]);
    let (&best, (best_name, _)) =
        times[3..].iter().zip(&others).min_by(|a, b| a.0.total_cmp(b.0)).ok_or("no peer")?;
    let update = time_alone(|| {
        matrix.set_values(&rows.values).expect("they fit");
        auto.borrow_mut().update_values(&matrix).expect("they fit");
    });

    let over_limit =
        if cpu.threads() == 1 { format!("{:.2}", auto_time / limit) } else { "n/a".into() };
    println!(
        "| {name} | {entries} | {:.0} | {best_name} | {:.2} | {:.2} | {:.1} | {over_limit} | {:.1} | {:.1} |",
        1e6 * auto_time,
        best / auto_time,
        general / auto_time,
        storage.bytes as f64 / entries as f64,
        conversion / csr_time,
        update / csr_time,
    );
    Ok(best / auto_time)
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
