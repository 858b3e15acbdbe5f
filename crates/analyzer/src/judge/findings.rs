//! What the numbers of a run mean, each with what the user can do about it.

use super::advice::WORTHWHILE;
use paired_stats::{median, ratio};

use super::allreduce::{self, AllreduceFinding};
use super::backends::{Backend, BackendVerdicts, is_beyond_exchange};
use super::efficiency::{Bandwidth, Efficiency, SlowRank};
use super::exchanges::{self, ExchangeFinding};
use super::program;
use super::replay::ReplayVerdict;
use super::waiting::{self, WaitingFinding};
use super::warning::{Distortion, Warning};
use crate::model::{Category, MergedProfile, Run, StreamWork, WHOLE_PROGRAM};

/// Below this share of the time, a cost is not worth a user's attention.
const SMALL: f64 = 0.05;
/// Above this share of the time, a cost is the thing to work on.
const LARGE: f64 = 0.25;

#[derive(Debug)]
pub(crate) enum Finding {
    /// `share` is of a product.
    Exposed {
        backend: String,
        exposed_s: f64,
        share: f64,
        remedy: Remedy,
    },
    /// A product takes longer beyond compute alone than the exchange can explain.
    BeyondExchange {
        backend: String,
        exposed_s: f64,
        exchange_s: f64,
        is_imbalanced: bool,
    },
    NothingExposed {
        backend: String,
        exchange_share: f64,
    },
    /// `longest` is the region with the most of it.
    Communication {
        share: f64,
        longest: String,
        remedy: Remedy,
    },
    PoorOverlap {
        backend: String,
        hidden: f64,
    },
    Imbalance {
        slowest: SlowRank,
        remedy: Remedy,
    },
    Waiting(WaitingFinding),
    Exchange(ExchangeFinding),
    Allreduce(AllreduceFinding),
    Bandwidth {
        bytes_per_s: f64,
        limit_bytes_per_s: f64,
        share: f64,
        remedy: Remedy,
    },
    /// Both times are the mean rank's.
    LaunchBound {
        launch_s: f64,
        device_s: f64,
    },
    /// `busy` is the share of the run in which the mean rank's GPU runs a kernel.
    IdleGpu {
        busy: f64,
    },
    ColdSetup {
        backend: String,
        cold_s: f64,
        warm_s: f64,
    },
    RecordingCost {
        share: f64,
    },
    NoProfile,
    NoRoles,
    /// Much of the time has no role, so it may hide communication.
    Unmarked {
        share: f64,
        longest: Option<String>,
    },
}

/// What to try, where that depends on more than the kind of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remedy {
    CompareFormats,
    Overlap,
    GraphPartition,
    FewerRanks,
    BalanceWork,
    CheckBinding,
    KeepDataOnDevice,
    OverlapOwnCalls,
    RecordTimeline,
    LargerMatrix,
    AutoFormat,
    MoreNodes,
    SeeRanking,
}

/// What has been concluded about a run before its findings are.
pub(super) struct Grounds<'a> {
    pub(super) run: &'a Run,
    pub(super) verdicts: &'a BackendVerdicts,
    /// The backend that the user will run.
    pub(super) chosen: Option<&'a Backend>,
    pub(super) replay: Option<&'a ReplayVerdict>,
    pub(super) efficiency: &'a [Efficiency],
    pub(super) slowest: Option<&'a SlowRank>,
    pub(super) bandwidth: Option<Bandwidth>,
    pub(super) warnings: &'a [Warning],
}

impl Grounds<'_> {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let findings = match Distortion::among(self.warnings) {
            Some(Distortion::Emulated) => Vec::new(),
            // Waiting for a CPU passes for every one of the other costs.
            Some(_) => vec![self.waiting(), self.exchange(), self.unrecorded()],
            // The others are about a matrix.
            None if self.run.replay().is_some() => vec![self.allreduce(), self.cold_setup()],
            None => vec![
                self.exposed(),
                self.allreduce(),
                self.communication(),
                self.overlap(),
                self.imbalance(),
                self.waiting(),
                self.exchange(),
                self.bandwidth(),
                self.launch_bound().or_else(|| self.idle_gpu()),
                self.cold_setup(),
                self.recording_cost(),
                self.unrecorded(),
            ],
        };
        findings.into_iter().flatten().collect()
    }

    fn imbalanced_rank(&self) -> Option<&SlowRank> {
        let (slowest, total_s) = (self.slowest?, self.run.rank_times().first()?.total_s);
        let excess_s = slowest.work_s - slowest.work_s / (1.0 + slowest.above_mean);
        (slowest.above_mean >= 2.0 * SMALL && excess_s >= SMALL * total_s).then_some(slowest)
    }

    fn exposed(&self) -> Option<Finding> {
        let (chosen, configuration) = (self.chosen?, self.run.configuration()?);
        let (product_s, exposed_s, exchange_s) =
            (chosen.product_s?, chosen.exposed_s?, chosen.exchange_s?);
        let (backend, share) = (chosen.name.clone(), ratio(exposed_s, product_s)?);
        if chosen.exposed_interval_s.map_or(exposed_s, |interval| interval.low) <= 0.0 {
            let exchange_share = ratio(exchange_s, product_s)?;
            return Some(Finding::NothingExposed { backend, exchange_share });
        }
        if is_beyond_exchange(exposed_s, exchange_s) && share >= SMALL {
            let is_imbalanced = self.imbalanced_rank().is_some();
            return Some(Finding::BeyondExchange { backend, exposed_s, exchange_s, is_imbalanced });
        }
        let remedy = match share {
            ..SMALL => Remedy::CompareFormats,
            _ if !configuration.overlap => Remedy::Overlap,
            _ if configuration.partition == "block" => Remedy::GraphPartition,
            _ => Remedy::FewerRanks,
        };
        Some(Finding::Exposed { backend, exposed_s, share, remedy })
    }

    fn communication(&self) -> Option<Finding> {
        let profile = self.run.profile.as_ref().filter(|it| it.flaws.early_end.is_none())?;
        let whole = profile.whole_program()?;
        let share = whole.communication_share().filter(|&share| share >= LARGE)?;
        let regions =
            profile.host_regions().filter_map(|it| Some((it, it.parts.communication_s()?)));
        let (longest, _) = regions.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let imbalance = program::imbalance_share(self.run);
        let copies = whole.share_of(whole.get(Category::Copy));
        let remedy = match [copies, imbalance].map(|part| part.is_some_and(|it| it > share / 2.0)) {
            [true, _] => Remedy::KeepDataOnDevice,
            [_, true] if self.run.mpi.is_none() => Remedy::BalanceWork,
            [_, true] => return None,
            _ if self.run.mpi.is_some() && self.run.timeline.waiting.is_empty() => {
                Remedy::RecordTimeline
            }
            // The finding about waiting says more.
            _ if self.run.mpi.is_some() => return None,
            _ => Remedy::OverlapOwnCalls,
        };
        Some(Finding::Communication { share, longest: longest.name.clone(), remedy })
    }

    fn overlap(&self) -> Option<Finding> {
        let overlaps = self.run.configuration()?.overlap;
        let chosen = self.chosen.filter(|_| overlaps)?;
        let hidden = chosen.hidden_share.filter(|&hidden| hidden < 0.5)?;
        (ratio(chosen.exchange_s?, chosen.product_s?)? >= SMALL)
            .then(|| Finding::PoorOverlap { backend: chosen.name.clone(), hidden })
    }

    fn imbalance(&self) -> Option<Finding> {
        // A recorded program's advice has it, with its bound.
        if self.run.mpi.is_some()
            && program::imbalance_share(self.run).is_some_and(|it| it >= WORTHWHILE)
        {
            return None;
        }
        let is_ours = self.run.configuration().is_some();
        let remedy = if is_ours { Remedy::CheckBinding } else { Remedy::BalanceWork };
        Some(Finding::Imbalance { slowest: self.imbalanced_rank()?.clone(), remedy })
    }

    fn waiting(&self) -> Option<Finding> {
        let chosen = self.chosen.map(|backend| backend.name.as_str());
        // A rank that has arrived but lacks a core looks just like a slow transfer.
        let is_sound = |it: &WaitingFinding| {
            matches!(it, WaitingFinding::Late { .. }) || !Distortion::is_contention(self.warnings)
        };
        waiting::finding(self.run, chosen).filter(is_sound).map(Finding::Waiting)
    }

    fn exchange(&self) -> Option<Finding> {
        Some(Finding::Exchange(exchanges::finding(self.run.mpi.as_ref()?)))
    }

    fn allreduce(&self) -> Option<Finding> {
        let finding = match self.run.replay().zip(self.replay) {
            Some((recorded, verdict)) => allreduce::of_replay(self.verdicts, recorded, verdict),
            None => allreduce::of_study(self.verdicts, self.chosen?),
        };
        finding.map(Finding::Allreduce)
    }

    fn bandwidth(&self) -> Option<Finding> {
        let Bandwidth { bytes_per_s, limit_bytes_per_s, share } = self.bandwidth?;
        let (limit_bytes_per_s, share) = (limit_bytes_per_s?, share?);
        let is_in_cache = self.warnings.iter().any(|it| matches!(it, Warning::InCache { .. }));
        let remedy = match share {
            _ if is_in_cache || share > 1.25 => Remedy::LargerMatrix,
            ..0.7 => Remedy::CompareFormats,
            _ if self.run.format() == Some("AUTO") => Remedy::MoreNodes,
            _ => Remedy::AutoFormat,
        };
        Some(Finding::Bandwidth { bytes_per_s, limit_bytes_per_s, share, remedy })
    }

    fn launch_bound(&self) -> Option<Finding> {
        let profile = self.run.profile.as_ref()?;
        let a_rank = |each_s: fn(&StreamWork) -> Option<f64>| {
            let launched = profile.streams.iter().filter(|work| work.launch_s.is_some());
            let sum_s: f64 = launched.filter_map(|it| Some(each_s(it)? * it.visits as f64)).sum();
            sum_s / profile.profiles as f64
        };
        let (launch_s, device_s) = (a_rank(|work| work.launch_s), a_rank(|it| Some(it.device_s)));
        let matters = profile.whole_program().is_none_or(|it| launch_s >= SMALL * it.total_s());
        (launch_s > device_s && matters).then_some(Finding::LaunchBound { launch_s, device_s })
    }

    fn idle_gpu(&self) -> Option<Finding> {
        let has_streams = !self.run.profile.as_ref()?.streams.is_empty();
        let row = self.efficiency.iter().find(|row| row.name == WHOLE_PROGRAM && has_streams)?;
        (row.parallel_efficiency < 0.5)
            .then_some(Finding::IdleGpu { busy: row.parallel_efficiency })
    }

    fn cold_setup(&self) -> Option<Finding> {
        let chosen = self.chosen.filter(|backend| backend.break_even.verdict.pays_off())?;
        let (cold_s, warm_s) = (chosen.cold_setup_s?, chosen.setup_s?);
        (cold_s > 2.0 * warm_s).then(|| Finding::ColdSetup {
            backend: chosen.name.clone(),
            cold_s,
            warm_s,
        })
    }

    fn recording_cost(&self) -> Option<Finding> {
        let share = median(self.verdicts.backends.iter().filter_map(|it| it.recording_cost))?;
        (share >= 2.0 * SMALL).then_some(Finding::RecordingCost { share })
    }

    fn unrecorded(&self) -> Option<Finding> {
        let profile = self.run.profile.as_ref().filter(|profile| !profile.regions.is_empty());
        match (profile, self.run.configuration()) {
            (None, Some(_)) if self.run.replay().is_some() => None,
            (None, Some(_)) if self.run.rounds() > 0 && !self.run.traffic.is_empty() => {
                Some(Finding::NoProfile)
            }
            (Some(profile), None) if !profile.has_mpi_calls() => self.unmarked(profile),
            _ => None,
        }
    }

    fn unmarked(&self, profile: &MergedProfile) -> Option<Finding> {
        let Some(whole) = profile.whole_program() else { return Some(Finding::NoRoles) };
        let share = program::telling_unmarked_share(profile)?;
        let regions =
            profile.host_regions().filter_map(|it| Some((it, it.parts.get(Category::NoRole)?)));
        let is_in_regions = whole.get(Category::NoRole) > whole.get(Category::OutsideRegions);
        let longest = regions.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| is_in_regions);
        Some(Finding::Unmarked { share, longest: longest.map(|(region, _)| region.name.clone()) })
    }
}
