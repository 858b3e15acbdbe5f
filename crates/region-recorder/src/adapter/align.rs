//! Comparing every rank's clock with rank 0's, down a binomial tree.

use profile_format::timeline::ClockOffset;

const ROUND_TRIPS: usize = 16;

/// Compares with this rank's parent, then serves its children: log₂ `ranks` steps in all.
pub(crate) fn offset(
    (rank, ranks): (u32, u32),
    now_ns: impl Fn() -> u64,
    mut send: impl FnMut(u32, u64),
    mut receive: impl FnMut(u32) -> u64,
) -> ClockOffset {
    let mut best = ClockOffset { at_ns: now_ns(), ..ClockOffset::default() };
    if rank > 0 {
        let parent = rank & (rank - 1);
        let inherited_ns = receive(parent);
        best.uncertainty_ns = u64::MAX;
        for _ in 0..ROUND_TRIPS {
            let sent = now_ns();
            send(parent, 0);
            let (theirs, back) = (receive(parent), now_ns());
            // The parent read its clock somewhere within the round trip.
            let (at_ns, uncertainty_ns) = (sent.midpoint(back), (back - sent).div_ceil(2));
            if uncertainty_ns < best.uncertainty_ns {
                best = ClockOffset {
                    at_ns,
                    offset_ns: theirs.wrapping_sub(at_ns) as i64,
                    uncertainty_ns,
                };
            }
        }
        best.uncertainty_ns = best.uncertainty_ns.saturating_add(inherited_ns);
    }
    let children = (0..rank.trailing_zeros()).rev().map(|bit| rank | 1 << bit);
    for child in children.filter(|&child| child < ranks) {
        send(child, best.uncertainty_ns);
        for _ in 0..ROUND_TRIPS {
            receive(child);
            send(child, now_ns().wrapping_add_signed(best.offset_ns));
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::{Condvar, Mutex};
    use std::time::Instant;

    #[test]
    fn every_true_offset_lies_within_the_uncertainty() {
        const RANKS: u32 = 11;
        let skew_ns = |rank: u32| u64::from((rank + 3) % 7) * 5_000_000_000;
        let (mail, arrived) = (Mutex::new(HashMap::<_, Vec<u64>>::new()), Condvar::new());
        let began = Instant::now();
        let play = |rank: u32| {
            let now_ns = || began.elapsed().as_nanos() as u64 + skew_ns(rank);
            let send = |to, value| {
                mail.lock().unwrap().entry((rank, to)).or_default().insert(0, value);
                arrived.notify_all();
            };
            let receive = |from| {
                let mut value = None;
                drop(arrived.wait_while(mail.lock().unwrap(), |mail| {
                    value = mail.entry((from, rank)).or_default().pop();
                    value.is_none()
                }));
                value.unwrap()
            };
            let offset = super::offset((rank, RANKS), now_ns, send, receive);
            let truth = skew_ns(0) as i64 - skew_ns(rank) as i64;
            assert!(offset.offset_ns.abs_diff(truth) <= offset.uncertainty_ns, "{offset:?}");
            assert!(offset.uncertainty_ns < 2_000_000_000, "{offset:?}");
        };
        std::thread::scope(|scope| {
            (0..RANKS).for_each(|rank| drop(scope.spawn(move || play(rank))))
        });
    }
}
