//! Matches each rank's messages with its peers'. That is pure, but for one round of announcements.

use super::pattern::{Message, Pattern};
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::router::Router;

/// What one end of a message tells the other: its direction, its rank, its place among its rank's
/// messages, its offset and its count. Sorted, they are in the order of the other end's messages.
type Announcement = [u64; 5];

/// The directions, as the other end sees them.
const TO_SEND: u64 = 0;
const TO_RECEIVE: u64 = 1;

impl Pattern {
    /// Collective. This pattern with its remote offsets, if all ranks' patterns fit together.
    pub(super) fn planned(mut self, comm: &Comm) -> Result<Self> {
        comm.agree(self.check_limits(comm.size()))?;
        let mut heard = Vec::new();
        let mut hear = |announcements: &[Announcement]| heard.extend_from_slice(announcements);
        let mut router = Router::new(comm, &mut hear);
        self.announcements(comm.rank()).for_each(|(peer, it)| router.send(peer, it));
        router.finish();
        comm.agree(self.match_with(comm.rank(), heard))?;
        Ok(self)
    }

    fn check_limits(&self, ranks: usize) -> Result<()> {
        if let Some(stray) = self.sends.iter().chain(&self.receives).find(|it| it.rank >= ranks) {
            let peer = stray.rank;
            return Err(Error::input(format!("a message has the peer {peer}, of {ranks} ranks")));
        }
        match i32::try_from(self.send_len().max(self.receive_len())) {
            Ok(_) => Ok(()),
            Err(_) => {
                Err(Error::input("a halo has 2³¹ entries or more, too many for MPI's counts"))
            }
        }
    }

    /// Each with the peer to tell.
    fn announcements(&self, rank: usize) -> impl Iterator<Item = (usize, Announcement)> {
        [(TO_RECEIVE, &self.sends), (TO_SEND, &self.receives)].into_iter().flat_map(
            move |(direction, messages)| {
                (0..).zip(messages).map(move |(place, it)| {
                    (it.rank, [direction, rank as u64, place, it.offset as u64, it.count as u64])
                })
            },
        )
    }

    fn match_with(&mut self, rank: usize, mut heard: Vec<Announcement>) -> Result<()> {
        heard.sort_unstable();
        let (to_send, to_receive) = heard.split_at(heard.partition_point(|it| it[0] == TO_SEND));
        for (messages, heard, verb) in [
            (&mut self.sends, to_send, "sends to"),
            (&mut self.receives, to_receive, "expects from"),
        ] {
            let own = Vec::from_iter(messages.iter().map(|it| (it.rank, it.count)));
            let theirs = Vec::from_iter(heard.iter().map(|it| (it[1] as usize, it[4] as usize)));
            if own != theirs {
                return Err(mismatch(rank, verb, &own, &theirs));
            }
            for (message, &[.., offset, _]) in messages.iter_mut().zip(heard) {
                *message = Message { remote_offset: offset as usize, ..*message };
            }
        }
        Ok(())
    }
}

/// Names the first peer on which two differing lists of peers and counts disagree.
fn mismatch(rank: usize, verb: &str, own: &[(usize, usize)], theirs: &[(usize, usize)]) -> Error {
    let alike = own.iter().zip(theirs).take_while(|(own, theirs)| own == theirs).count();
    let first = [own, theirs].iter().filter_map(|list| list.get(alike)).min().map(|it| it.0);
    let peer = first.expect("the lists differ");
    let [own, theirs] = [own, theirs]
        .map(|list| Vec::from_iter(list.iter().filter(|it| it.0 == peer).map(|it| it.1)));
    Error::input(format!(
        "the patterns differ: rank {rank} {verb} rank {peer} messages of {own:?} values, where \
         rank {peer} has {theirs:?}"
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Plays every rank, and delivers the announcements backwards.
    fn plan_all(mut patterns: Vec<Pattern>) -> Result<Vec<Pattern>> {
        let mut heard = vec![Vec::new(); patterns.len()];
        for (rank, pattern) in patterns.iter().enumerate() {
            pattern.announcements(rank).for_each(|(peer, it)| heard[peer].insert(0, it));
        }
        for (rank, (pattern, heard)) in patterns.iter_mut().zip(heard).enumerate() {
            pattern.match_with(rank, heard)?;
        }
        Ok(patterns)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_nth_send_meets_the_nth_receive(
            all in prop::collection::vec((0..4_usize, 0..4_usize, 0..5_usize), 0..20),
        ) {
            let pattern = |rank| Pattern::new(
                all.iter().filter(|it| it.0 == rank).map(|it| (it.1, it.2)),
                all.iter().filter(|it| it.1 == rank).map(|it| (it.0, it.2)),
            );
            let plans = plan_all((0..4).map(pattern).collect()).unwrap();
            for (from, to) in (0..16).map(|pair| (pair / 4, pair % 4)) {
                let sent = plans[from].sends.iter().filter(|it| it.rank == to);
                let received = plans[to].receives.iter().filter(|it| it.rank == from);
                let sent = sent.map(|it| (it.offset, it.remote_offset, it.count));
                prop_assert!(sent.eq(received.map(|it| (it.remote_offset, it.offset, it.count))));
            }
        }
    }

    #[test]
    fn patterns_that_differ_are_refused_with_the_pair() {
        let patterns = vec![Pattern::new([(1, 3), (1, 4)], []), Pattern::new([], [(0, 3)])];
        let message = plan_all(patterns).unwrap_err().to_string();
        assert!(
            message.ends_with("0 sends to rank 1 messages of [3, 4] values, where rank 1 has [3]")
        );
    }

    #[test]
    fn a_missing_peer_and_a_huge_halo_are_refused() {
        assert!(Pattern::new([(1, i32::MAX as usize)], []).check_limits(2).is_ok());
        assert!(Pattern::new([(2, 1)], []).check_limits(2).is_err());
        assert!(Pattern::new([], [(1, usize::MAX), (1, 9)]).check_limits(2).is_err());
    }
}
