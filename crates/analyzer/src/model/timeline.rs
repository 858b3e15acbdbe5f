//! What the timelines of a run show.

use serde::Serialize;

use super::category::Category;

/// Empty for a run that has no timeline.
#[derive(Debug, Default)]
pub(crate) struct MergedTimeline {
    /// By phase.
    pub(crate) waiting: Vec<Waiting>,
    /// By MPI function, the longest first.
    pub(crate) waiting_by_call: Vec<Waiting>,
    /// One for each backend of a study, and one for any other program.
    pub(crate) excerpts: Vec<Excerpt>,
}

/// The ways in which a rank keeps another waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lateness {
    Sender,
    Receiver,
    Collective,
}

/// The mean wait of one phase or MPI function, split by a timeline.
#[derive(Debug, Serialize)]
pub(crate) struct Waiting {
    pub(crate) name: String,
    pub(crate) waits: u64,
    /// Before the last rank that it needs had arrived. It is the sum of the next three.
    pub(crate) late_s: f64,
    pub(crate) late_sender_s: f64,
    pub(crate) late_receiver_s: f64,
    pub(crate) late_at_collective_s: f64,
    /// After that.
    pub(crate) transfer_s: f64,
    /// The part of the start before it in which the last neighbour had not sent either.
    pub(crate) late_in_start_s: f64,
    /// All these waits of the mean rank, added up.
    pub(crate) rank_total_s: f64,
    /// The rank that was waited for longest.
    pub(crate) latest_rank: Option<u32>,
    pub(crate) clock_uncertainty_s: Option<f64>,
}

impl Waiting {
    /// A transfer takes no longer than the whole exchange does when all ranks set off together. The
    /// rest is a neighbour's delay that its timeline does not show, as inside a one-sided epoch.
    pub(crate) fn limit_transfer(&mut self, exchange_s: f64) {
        let excess_s = (self.transfer_s - exchange_s).max(0.0);
        self.transfer_s -= excess_s;
        self.late_sender_s += excess_s;
        self.late_s += excess_s;
    }
}

/// A short, typical stretch of a timeline. Times count from its start.
#[derive(Debug, Default)]
pub(crate) struct Excerpt {
    pub(crate) phase: Option<String>,
    pub(crate) length_s: f64,
    pub(crate) lanes: Vec<Lane>,
    /// The lane and the time of each message's send, and of its receive.
    pub(crate) messages: Vec<[(usize, f64); 2]>,
}

/// The most spans in one lane. A crowded lane keeps its longest.
pub(crate) const MAX_SPANS: usize = 300;

/// One rank's first thread, or one of its streams.
#[derive(Debug)]
pub(crate) struct Lane {
    pub(crate) label: String,
    pub(crate) spans: Vec<Span>,
}

#[derive(Debug)]
pub(crate) struct Span {
    pub(crate) name: String,
    pub(crate) category: Category,
    pub(crate) depth: usize,
    /// The part of the visit that lies in the excerpt.
    pub(crate) begin_s: f64,
    pub(crate) end_s: f64,
    /// The whole visit.
    pub(crate) entered_s: f64,
    pub(crate) duration_s: f64,
}
