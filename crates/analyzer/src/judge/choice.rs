//! Which backend to use.

use paired_stats::{BreakEven, Reach, Reason, Verdict, ratio};
use profile_format::study::{BASELINE, Status};

use super::backends::{Backend, BackendVerdicts, Evidence};
use super::solve::{Solve, SolveJudge};

#[derive(Debug)]
pub(crate) enum Choice {
    /// Nothing was timed, and these backends passed every check.
    Soak {
        intact: Vec<String>,
    },
    NoUsableBackend,
    NoFinishedRound,
    NoHalo {
        product_s: f64,
    },
    NoBaseline {
        fastest: String,
        product_s: f64,
    },
    OnlyBaseline {
        product_s: f64,
    },
    Leaning(Leaning),
    Switch(Switch),
    Keep(Keep),
    /// For the solve that the user asked about.
    ForSolve(Solve),
}

/// What the samples lean to, when they are too few for an interval or have no set-up time.
#[derive(Debug)]
pub(crate) struct Leaning {
    pub(crate) baseline_s: f64,
    /// The challenger that is ahead of the baseline, if any is.
    pub(crate) lead: Option<Lead>,
    pub(crate) products: Option<u64>,
    pub(crate) reason: Reason,
}

#[derive(Debug)]
pub(crate) struct Lead {
    pub(crate) backend: String,
    pub(crate) product_s: f64,
    pub(crate) pays_after: Option<u64>,
}

/// A challenger surely pays off.
#[derive(Debug)]
pub(crate) struct Switch {
    pub(crate) backend: String,
    pub(crate) break_even: BreakEven,
    /// As a share of the baseline's product.
    pub(crate) saving: f64,
    /// Whether it saves more than the baseline's whole exchange takes.
    pub(crate) exceeds_exchange: bool,
    pub(crate) baseline_s: f64,
    /// The others that cannot be told from it.
    pub(crate) tied: Vec<String>,
}

/// No challenger surely pays off.
#[derive(Debug)]
pub(crate) struct Keep {
    pub(crate) open: OpenSaving,
    /// A challenger that is ahead in most launches, in how many, and of how many.
    pub(crate) disputed: Option<(String, usize, usize)>,
    /// A slower challenger, and up to how many products its cheaper set-up keeps it ahead.
    pub(crate) for_short_solves: Option<(String, u64)>,
    /// A challenger whose exchange alone is faster, and that gain as a share of a product.
    pub(crate) faster_exchange: Option<(String, f64)>,
    pub(crate) reach: Option<Reach>,
}

/// What a challenger may still save, for all that the samples show.
#[derive(Clone, Copy, Debug)]
pub(crate) enum OpenSaving {
    /// All are surely slower.
    Nothing,
    /// As a share of a product.
    AtMost(f64),
    /// Ranks waited for their cores, so the times give no bound.
    Unknown,
}

impl Choice {
    pub(crate) fn recommended(&self) -> Option<&str> {
        match self {
            Self::Switch(switch) => Some(&switch.backend),
            Self::Keep(_) => Some(BASELINE),
            Self::ForSolve(solve) => Some(solve.recommended()),
            _ => None,
        }
    }

    /// Those that cannot be told from a recommended challenger.
    pub(crate) fn tied(&self) -> &[String] {
        match self {
            Self::Switch(Switch { tied, .. }) | Self::ForSolve(Solve { tied, .. }) => tied,
            _ => &[],
        }
    }

    pub(crate) fn reach(&self) -> Option<Reach> {
        match self {
            Self::Switch(switch) => switch.break_even.reach,
            Self::Keep(Keep { reach, .. }) | Self::ForSolve(Solve { reach, .. }) => *reach,
            _ => None,
        }
    }
}

pub(super) fn choose(evidence: Evidence, verdicts: &BackendVerdicts) -> Choice {
    let Some((fastest, fastest_s)) = best(verdicts.timed(), |it| Some(-it.product_s?)) else {
        return untimed(evidence, verdicts);
    };
    match verdicts.baseline().and_then(|baseline| baseline.product_s) {
        baseline_s if !evidence.study.has_halo => {
            Choice::NoHalo { product_s: baseline_s.unwrap_or(-fastest_s) }
        }
        None => Choice::NoBaseline { fastest: fastest.name.clone(), product_s: -fastest_s },
        Some(baseline_s) => Chooser { evidence, verdicts, baseline_s }.choose(),
    }
}

fn untimed(evidence: Evidence, verdicts: &BackendVerdicts) -> Choice {
    let usable = || verdicts.backends.iter().filter(|backend| backend.status == Status::Ok);
    let intact = Vec::from_iter(usable().filter(|it| it.verified).map(|it| it.name.clone()));
    match usable().next() {
        None => Choice::NoUsableBackend,
        Some(_) if evidence.study.is_soak && !intact.is_empty() => Choice::Soak { intact },
        Some(_) => Choice::NoFinishedRound,
    }
}

/// The backend with the highest score, among those that have one.
fn best<'a>(
    backends: impl Iterator<Item = &'a Backend>,
    score: impl Fn(&Backend) -> Option<f64>,
) -> Option<(&'a Backend, f64)> {
    backends.filter_map(|it| Some((it, score(it)?))).max_by(|a, b| a.1.total_cmp(&b.1))
}

fn sure_gain(break_even: &BreakEven) -> Option<f64> {
    break_even.gain_s.filter(|_| break_even.verdict.pays_off())
}

/// A study in which the baseline was timed and had a halo to exchange.
struct Chooser<'a> {
    evidence: Evidence<'a>,
    verdicts: &'a BackendVerdicts,
    baseline_s: f64,
}

impl<'a> Chooser<'a> {
    fn choose(&self) -> Choice {
        let mut challengers = self.verdicts.challengers().peekable();
        let has_interval = |it: &Backend| it.break_even.reach.is_some() && it.setup_s.is_some();
        match self.evidence.products {
            _ if challengers.peek().is_none() => {
                Choice::OnlyBaseline { product_s: self.baseline_s }
            }
            _ if !challengers.any(has_interval) => Choice::Leaning(self.leaning()),
            Some(products) => {
                Choice::ForSolve(SolveJudge::new(self.evidence, self.verdicts).solve(products))
            }
            None => self.switch().map_or_else(|| Choice::Keep(self.keep()), Choice::Switch),
        }
    }

    fn candidates(&self) -> impl Iterator<Item = &'a Backend> {
        self.evidence.candidates(self.verdicts)
    }

    fn switch(&self) -> Option<Switch> {
        let (leader, tied) = SolveJudge::new(self.evidence, self.verdicts).decide(None);
        let (leader, exchange_s) = (leader?, self.verdicts.baseline()?.exchange_s);
        let gain_s = leader.break_even.gain_s?;
        Some(Switch {
            backend: leader.name.clone(),
            break_even: leader.break_even,
            saving: ratio(gain_s, self.baseline_s)?,
            exceeds_exchange: exchange_s.is_some_and(|exchange_s| gain_s > exchange_s),
            baseline_s: self.baseline_s,
            tied,
        })
    }

    fn keep(&self) -> Keep {
        let open_gain = |backend: &Backend| {
            let BreakEven { verdict, gain_interval_s, .. } = backend.break_even;
            let high = gain_interval_s.map_or(self.baseline_s, |interval| interval.high);
            (!matches!(verdict, Verdict::Never | Verdict::Until)).then_some(high.max(0.0))
        };
        let disputed = self.candidates().filter_map(|backend| match backend.break_even.reason? {
            Reason::LaunchesDisagree { ahead, launches } if 2 * ahead >= launches => {
                Some((backend.name.clone(), ahead, launches))
            }
            _ => None,
        });
        let lasts = |backend: &Backend| {
            let BreakEven { verdict, n, .. } = backend.break_even;
            n.filter(|_| verdict == Verdict::Until).map(|n| n as f64)
        };
        let share = |gain_s| ratio(gain_s, self.baseline_s);
        let has_cores = !self.evidence.is_contended;
        let open = match best(self.verdicts.challengers(), open_gain).filter(|_| has_cores) {
            None if has_cores => OpenSaving::Nothing,
            found => {
                found.and_then(|it| share(it.1)).map_or(OpenSaving::Unknown, OpenSaving::AtMost)
            }
        };
        Keep {
            open,
            disputed: disputed.max_by_key(|&(_, ahead, _)| ahead),
            for_short_solves: best(self.candidates(), lasts)
                .map(|(backend, n)| (backend.name.clone(), n as u64)),
            faster_exchange: best(self.candidates(), |it| sure_gain(&it.exchange_break_even))
                .filter(|_| has_cores)
                .and_then(|(backend, gain_s)| Some((backend.name.clone(), share(gain_s)?))),
            reach: self.verdicts.least_reach(),
        }
    }

    fn leaning(&self) -> Leaning {
        let products = self.evidence.products;
        let lead_s = |backend: &Backend| {
            // In noise, paired rounds can lean one way and the medians that we quote the other.
            let gain_s = backend.break_even.gain_s?.min(self.baseline_s - backend.product_s?);
            let debt_s = backend.break_even.extra_setup_s.zip(products);
            let debt_s = debt_s.map_or(0.0, |(extra_s, products)| extra_s / products as f64);
            let is_credible = backend.break_even.reason != Some(Reason::ExceedsExchange);
            Some(gain_s - debt_s).filter(|&lead_s| lead_s > 0.0 && is_credible)
        };
        let lead = best(self.candidates(), lead_s).and_then(|(backend, _)| {
            let (product_s, pays_after) = (backend.product_s?, backend.break_even.n);
            Some(Lead { backend: backend.name.clone(), product_s, pays_after })
        });
        let reason = self.verdicts.challengers().find_map(|backend| backend.break_even.reason);
        Leaning {
            baseline_s: self.baseline_s,
            lead,
            products,
            reason: reason.unwrap_or(Reason::NoPairs),
        }
    }
}
