//! `--seconds`: products for as long as asked, with every halo and every result checked.

use std::time::{Duration, Instant};

use anyhow::Result;
use profile_format::study::Status;
use serde::{Deserialize, Serialize};
use spmv_core::{Backend, ErrorKind, Matrix, Operator, ReferenceRow, Vector};

use super::checkpoint::{Checkpoint, exclude};
use crate::world::World;
use crate::{environment, terminal, verify, watchdog};

/// Odd, so that neither of a backend's alternating buffers gets the same x twice running.
const VECTORS: u64 = 3;
/// Backends take turns, so that each meets the machine in all its moods.
const LONGEST_TURN: Duration = Duration::from_secs(10);
/// When a whole network fails, the first few ranks say enough.
const MOST_NAMED: usize = 8;

/// An x and what must come of it.
struct Case {
    x: Vector,
    reference: Vec<ReferenceRow>,
    /// The first y that agreed with the reference. Every later one must have the same bits.
    first: Option<Vec<f64>>,
}

/// What a rank found wrong with a product.
#[derive(Serialize, Deserialize)]
enum Mismatch {
    Halo { peers: Vec<usize> },
    Result(String),
}

pub(super) struct Soak<'a> {
    world: &'a World,
    operator: Operator,
    cases: Vec<Case>,
    y: Vector,
    /// The products so far, of all backends.
    products: u64,
    /// The largest difference from the reference on this rank.
    difference: f64,
}

impl<'a> Soak<'a> {
    /// Collective.
    pub(super) fn new(world: &'a World, matrix: &Matrix, operator: Operator) -> Result<Self> {
        let case = |number| {
            Ok(Case {
                x: operator.vector(&verify::x_vector(matrix, number))?,
                reference: matrix.reference_product(|column| verify::x_entry(number, column)),
                first: None,
            })
        };
        let cases = world.agree((0..VECTORS).map(case).collect())?;
        let y = operator.vector(&vec![f64::NAN; matrix.local_rows()]);
        let y = world.agree(y.map_err(Into::into))?;
        Ok(Self { world, operator, cases, y, products: 0, difference: 0.0 })
    }

    /// Collective. Fills in the study's outcomes, and counts each backend's products.
    pub(super) fn run(
        &mut self,
        length: Duration,
        backends: &[Backend],
        checkpoint: &Checkpoint,
    ) -> Result<Vec<u64>> {
        let (world, began) = (self.world, Instant::now());
        let is_usable = |place: &usize| checkpoint.study().backends[*place].status == Status::Ok;
        let bar = terminal::progress(world, "soaking", length.as_secs());
        let mut products = vec![0; backends.len()];
        watchdog::multiplying("in the soak");
        loop {
            checkpoint.save_if_due(world);
            let usable: Vec<_> = (0..backends.len()).filter(is_usable).collect();
            let spent = Duration::from_secs_f64(world.max(began.elapsed().as_secs_f64()));
            let left = length.saturating_sub(spent);
            let has_begun = products.iter().any(|&count| count > 0);
            if usable.is_empty() || (left.is_zero() && has_begun) {
                break;
            }
            let turn = LONGEST_TURN.min(left / usable.len() as u32);
            for place in usable {
                let trouble = self.turn(backends[place], turn, &mut products[place]);
                let trouble = trouble.inspect_err(|error| checkpoint.blame(place, error))?;
                let difference = world.max(self.difference);
                let outcome = &mut checkpoint.study().backends[place];
                match trouble {
                    None => (outcome.verified, outcome.error) = (true, Some(difference)),
                    Some((status, reason)) => {
                        let name = &outcome.name;
                        terminal::warn(world, format_args!("{name} is left out: {reason}"));
                        exclude(outcome, status, reason);
                    }
                }
                bar.set_position(began.elapsed().as_secs());
            }
        }
        checkpoint.study().complete = true;
        Ok(products)
    }

    /// Collective. One opening of a backend, and why it must be the last, if so.
    fn turn(
        &mut self,
        backend: Backend,
        length: Duration,
        products: &mut u64,
    ) -> Result<Option<(Status, String)>> {
        let (world, began) = (self.world, Instant::now());
        watchdog::using(Some(backend));
        match self.operator.open(backend) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::Device => return Err(error.into()),
            Err(error) => return Ok(Some((Status::Unsupported, error.to_string()))),
        }
        let first = *products;
        let trouble = loop {
            *products += 1;
            let mismatch = self.product()?;
            if world.max(u32::from(mismatch.is_some())) == 1 {
                let all = world.gather(&(environment::host(), mismatch));
                break Some((Status::Failed, world.broadcast(0, &describe(*products, &all))));
            }
            if *products - first >= VECTORS && world.max(u32::from(began.elapsed() > length)) == 1 {
                break None;
            }
        };
        self.operator.close()?;
        Ok(trouble)
    }

    /// Collective.
    fn product(&mut self) -> Result<Option<Mismatch>> {
        let Self { operator, y, .. } = self;
        let case = &mut self.cases[(self.products % VECTORS) as usize];
        self.products += 1;
        watchdog::product(|| operator.multiply_resident(1.0, &case.x, 0.0, y))?;
        let peers = operator.damaged_peers(&case.x)?;
        if !peers.is_empty() {
            return Ok(Some(Mismatch::Halo { peers }));
        }
        let y = y.to_vec()?;
        let Some(first) = &case.first else {
            let difference = verify::difference(&y, 1.0, &case.reference);
            let mismatch = verify::mismatch(difference);
            if mismatch.is_none() {
                (case.first, self.difference) = (Some(y), self.difference.max(difference));
            }
            return Ok(mismatch.map(|mismatch| Mismatch::Result(format!("got a {mismatch}"))));
        };
        let changed = y.iter().zip(first).position(|(now, then)| now.to_bits() != then.to_bits());
        Ok(changed.map(|row| {
            let (now, then) = (y[row], first[row]);
            Mismatch::Result(format!(
                "got {now:e} for its row {row}, and {then:e} before from the same x and halo"
            ))
        }))
    }
}

/// `ranks` holds each rank's host and finding.
fn describe(product: u64, ranks: &[(String, Option<Mismatch>)]) -> String {
    let named = |rank: usize| format!("rank {rank} on host {}", ranks[rank].0);
    let finding = |(rank, (_, mismatch)): (usize, &(_, Option<Mismatch>))| {
        Some(match mismatch.as_ref()? {
            Mismatch::Result(what) => format!("{} {what}", named(rank)),
            Mismatch::Halo { peers } => {
                let peers: Vec<_> = peers.iter().map(|&peer| named(peer)).collect();
                let peers = peers.join(" and peer ");
                format!("{} got a halo with a wrong checksum from peer {peers}", named(rank))
            }
        })
    };
    let mut findings: Vec<_> = ranks.iter().enumerate().filter_map(finding).collect();
    if findings.len() > MOST_NAMED {
        let unnamed = findings.drain(MOST_NAMED..).count();
        findings.push(format!("and {unnamed} more"));
    }
    format!("mismatch in product {product}: {}", findings.join("; "))
}
