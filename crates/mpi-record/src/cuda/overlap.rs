//! For how long kernels, copies and MPI's exchanges ran, alone and side by side.

use std::ops::Range;

use profile_format::profile::GpuTime;

/// With more intervals than this, the older half is added up and forgotten.
const MOST_INTERVALS: usize = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Kernel,
    Copy,
    Exchange,
}

#[derive(Clone, Debug)]
pub(super) struct Overlap {
    intervals: Vec<(Kind, Range<u64>)>,
    /// The one that began last, which may go on.
    exchange: Range<u64>,
    /// What happened before `settled_ns`. A record that comes later than that counts only from there.
    settled: GpuTime,
    settled_ns: u64,
}

impl Overlap {
    pub(super) const fn new() -> Self {
        let settled =
            GpuTime { kernels_s: 0.0, copies_s: 0.0, busy_s: 0.0, exchanges_s: 0.0, hidden_s: 0.0 };
        Self { intervals: Vec::new(), exchange: 0..0, settled, settled_ns: 0 }
    }

    pub(super) fn add_work(&mut self, time_ns: Range<u64>, is_copy: bool) {
        self.add(if is_copy { Kind::Copy } else { Kind::Kernel }, time_ns);
    }

    pub(super) fn begin_exchange(&mut self, now_ns: u64) {
        let ended = std::mem::replace(&mut self.exchange, now_ns..now_ns);
        self.add(Kind::Exchange, ended);
    }

    pub(super) fn extend_exchange(&mut self, now_ns: u64) {
        if self.exchange.start > 0 {
            self.exchange.end = now_ns;
        }
    }

    pub(super) fn so_far(&self) -> GpuTime {
        let mut all = self.clone();
        all.intervals.push((Kind::Exchange, self.exchange.clone()));
        all.settle(u64::MAX);
        all.settled
    }

    fn add(&mut self, kind: Kind, time_ns: Range<u64>) {
        self.intervals.push((kind, time_ns));
        if self.intervals.len() > MOST_INTERVALS {
            let (_, middle, _) =
                self.intervals.select_nth_unstable_by_key(MOST_INTERVALS / 2, |it| it.1.end);
            let until_ns = middle.1.end;
            self.settle(until_ns);
        }
    }

    /// Sweeps over the starts and ends in the order of time.
    fn settle(&mut self, until_ns: u64) {
        let until_ns = until_ns.max(self.settled_ns);
        let mut edges = Vec::with_capacity(2 * self.intervals.len());
        for (kind, time_ns) in &self.intervals {
            let [start, end] =
                [time_ns.start, time_ns.end].map(|ns| ns.clamp(self.settled_ns, until_ns));
            edges.extend([(start, *kind, 1), (end, *kind, -1)]);
        }
        edges.sort_unstable();
        let (mut open, mut last_ns) = ([0; 3], self.settled_ns);
        for (time_ns, kind, change) in edges {
            let [kernel, copy, exchange] = open.map(|count| count > 0);
            let length_s =
                |holds: bool| if holds { 1e-9 * (time_ns - last_ns) as f64 } else { 0.0 };
            self.settled.kernels_s += length_s(kernel);
            self.settled.copies_s += length_s(copy);
            self.settled.busy_s += length_s(kernel || copy);
            self.settled.exchanges_s += length_s(exchange);
            self.settled.hidden_s += length_s(exchange && kernel);
            open[kind as usize] += change;
            last_ns = time_ns;
        }
        self.intervals.retain(|(_, time_ns)| time_ns.end > until_ns);
        self.settled_ns = until_ns;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_work_counts_once_however_long_the_run() {
        const STEPS: u64 = 50_000;
        let mut overlap = Overlap::new();
        for at in (1..=STEPS).map(|step| 100 * step) {
            overlap.begin_exchange(at + 30);
            overlap.extend_exchange(at + 70);
            overlap.add_work(at..at + 30, false);
            overlap.add_work(at + 20..at + 40, false);
            overlap.add_work(at + 35..at + 50, true);
        }
        assert!(overlap.intervals.len() <= MOST_INTERVALS);
        let GpuTime { kernels_s, copies_s, busy_s, exchanges_s, hidden_s } = overlap.so_far();
        let a_step_ns = [kernels_s, copies_s, busy_s, exchanges_s, hidden_s]
            .map(|it| (1e9 * it / STEPS as f64).round());
        assert_eq!(a_step_ns, [40.0, 15.0, 50.0, 40.0, 10.0]);
    }
}
