//! Seeded programs whose generator knows their traffic and their exchanges.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;

use crate::launch::scratch;
use crate::recorded::{Recorded, Traffic, add};
use crate::support::{MPI_RECORD, c_program, launch, run_quietly};

const STEPS: u64 = 12;
/// As `scripted.c` numbers them. The first two move one message each way.
const STYLES: u32 = 8;

/// Its sender, its receiver and its size.
type Message = (u32, u32, u64);

#[derive(Debug)]
struct Exchange {
    style: u32,
    repeats: u64,
    messages: Vec<Message>,
}

/// For each axis of a grid and each way along it, who sends to whom.
fn shifts(sides: &[u32], is_periodic: bool) -> Vec<Vec<(u32, u32)>> {
    let (ranks, mut stride, mut shifts) = (sides.iter().product(), 1, Vec::new());
    for &side in sides {
        let mut up = Vec::new();
        for rank in 0..ranks {
            match rank / stride % side + 1 < side {
                true => up.push((rank, rank + stride)),
                false if is_periodic => up.push((rank, rank - (side - 1) * stride)),
                false => {}
            }
        }
        shifts.push(up.iter().map(|&(from, to)| (to, from)).collect());
        shifts.push(up);
        stride *= side;
    }
    shifts
}

/// Returns the number of ranks too.
fn generate(seed: u64, rng: &mut Rng) -> (u32, Vec<Exchange>) {
    let grids: [&[u32]; 6] = [&[2], &[5], &[3, 2], &[3, 3], &[2, 2, 2], &[4]];
    let sides = grids[seed as usize % grids.len()];
    let (ranks, style) = (sides.iter().product(), seed as u32 % STYLES);
    let shifts = shifts(sides, rng.bool());
    let mut pairs = shifts.clone();
    if style >= 2 {
        // The whole halo at once, and then an irregular graph.
        let all = (0..ranks).flat_map(|from| (0..ranks).map(move |to| (from, to)));
        let irregular =
            all.filter(|&(from, to)| to == from + 1 || (from != to && rng.u8(..4) == 0));
        pairs =
            vec![BTreeSet::from_iter(shifts.concat()).into_iter().collect(), irregular.collect()];
    }
    let mut exchanges = Vec::new();
    for (place, pairs) in pairs.into_iter().enumerate() {
        let messages = pairs.into_iter().map(|(from, to)| (from, to, 8 << rng.u32(..14))).collect();
        let style = if style >= 2 && place == 1 { rng.u32(2..STYLES) } else { style };
        exchanges.push(Exchange { style, repeats: rng.u64(1..4), messages });
    }
    (ranks, exchanges)
}

fn script(exchanges: &[Exchange], death: (i64, u64)) -> String {
    let mut text = format!("{STEPS} {} {} {}\n", death.0, death.1, exchanges.len());
    for Exchange { style, repeats, messages } in exchanges {
        text += &format!("{style} {repeats} {}\n", messages.len());
        messages.iter().for_each(|(from, to, bytes)| text += &format!("{from} {to} {bytes}\n"));
    }
    text
}

fn traffic(exchanges: &[Exchange], steps: u64) -> Traffic {
    let mut traffic = Traffic::new();
    for Exchange { repeats, messages, .. } in exchanges {
        for &(from, to, bytes) in messages {
            add(&mut traffic, (from, to), steps * repeats, steps * repeats * bytes);
        }
    }
    traffic
}

fn found(recorded: &Recorded) -> BTreeSet<(u64, BTreeSet<Message>)> {
    let exchanges = recorded.exchanges().into_iter();
    exchanges
        .map(|it| (it.count, it.messages.iter().map(|it| (it.from, it.to, it.bytes)).collect()))
        .collect()
}

#[test]
fn traffic_and_exchanges_are_exact() {
    for seed in 0..24 {
        let (ranks, exchanges) = generate(seed, &mut Rng::with_seed(seed));
        let folder = scratch();
        fs::write(folder.path().join("script"), script(&exchanges, (-1, 0))).unwrap();
        run_quietly(
            launch(&folder)
                .ranks(ranks as usize)
                .arg(MPI_RECORD)
                .arg(c_program("scripted"))
                .arg("script"),
        );

        let recorded = Recorded::whole(&folder, ranks as usize);
        assert_eq!(recorded.traffic(), traffic(&exchanges, STEPS), "seed {seed}");
        let truth =
            exchanges.iter().map(|it| (STEPS * it.repeats, it.messages.iter().copied().collect()));
        assert_eq!(found(&recorded), truth.collect(), "seed {seed}: {exchanges:?}");
    }
}

#[test]
fn when_a_rank_dies_its_traffic_is_kept_and_no_message_is_made_up() {
    for seed in 24..30 {
        let rng = &mut Rng::with_seed(seed);
        let (ranks, exchanges) = generate(seed, rng);
        let (rank, step) = (rng.u32(..ranks), rng.u64(4..STEPS));
        let folder = scratch();
        fs::write(folder.path().join("script"), script(&exchanges, (rank.into(), step))).unwrap();
        let launch =
            launch(&folder).ranks(ranks as usize).arg(MPI_RECORD).arg(c_program("scripted"));
        assert_ne!(launch.arg("script").run().code, Some(0));

        let recorded = Recorded::within(&folder);
        let [mut kept, mut sent] = [recorded.traffic(), traffic(&exchanges, step)];
        [&mut kept, &mut sent].into_iter().for_each(|it| it.retain(|&(from, _), _| from == rank));
        assert_eq!(kept, sent, "seed {seed}");
        for (_, messages) in found(&recorded) {
            let is_in =
                |exchange: &Exchange| messages.iter().all(|it| exchange.messages.contains(it));
            assert!(exchanges.iter().any(is_in), "seed {seed}: {messages:?} never ran together");
        }
    }
}
