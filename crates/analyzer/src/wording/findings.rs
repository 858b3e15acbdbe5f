//! Findings in words.

use super::note::Note;
use super::{allreduce, exchanges, waiting};
use crate::display::{bytes, percent, seconds};
use crate::judge::{Finding, Remedy};

impl From<&Finding> for Note {
    fn from(finding: &Finding) -> Self {
        match *finding {
            Finding::Exposed { ref backend, exposed_s, share, remedy } => {
                let (time, share) = (seconds(exposed_s), percent(share));
                let text = format!(
                    "With {backend}, a product takes {time} longer than compute alone: {share} of \
                     it is exposed communication, and no backend can save more than that."
                );
                Self::new("exposed_communication", text, advice(remedy))
            }
            Finding::BeyondExchange { ref backend, exposed_s, exchange_s, is_imbalanced } => {
                let (time, exchange) = (seconds(exposed_s), seconds(exchange_s));
                let text = format!(
                    "With {backend}, a product takes {time} longer than compute alone, but its \
                     exchange takes only {exchange}. The rest is imbalance or noise: in a product \
                     each rank also waits whenever a neighbour is held up."
                );
                let advice = if is_imbalanced {
                    "A smaller halo will not remove it. See first why the slowest rank is slow."
                } else {
                    "A smaller halo will not remove it. Bind the ranks, and repeat the launch on a \
                     quiet machine."
                };
                Self::new("imbalance_or_noise", text, advice)
            }
            Finding::NothingExposed { ref backend, exchange_share } => {
                let text = format!(
                    "With {backend}, a product is not measurably slower than compute alone, and \
                     the exchange on its own is {} of one.",
                    percent(exchange_share)
                );
                Self::new("exposed_communication", text, advice(Remedy::CompareFormats))
            }
            Finding::Communication { share, ref longest, remedy } => {
                let text = format!(
                    "The mean rank spends {} of its time on communication, waiting included, and \
                     more of that in {longest} than anywhere else.",
                    percent(share)
                );
                Self::new("communication", text, advice(remedy))
            }
            Finding::PoorOverlap { ref backend, hidden } => Self::new(
                "overlap",
                match hidden {
                    ..0.0005 => format!("None of {backend}'s exchange is hidden behind compute."),
                    _ => format!(
                        "Only {} of {backend}'s exchange is hidden behind compute.",
                        percent(hidden)
                    ),
                },
                "Within a node the ranks copy the data themselves, and across nodes MPI may move it \
                 only inside its calls. Run with `--no-overlap` as well, to see what overlap gains.",
            ),
            Finding::Imbalance { ref slowest, remedy } => {
                let text = format!(
                    "Rank {} on {} is the slowest rank: its own work takes {} longer than the mean \
                     rank's.",
                    slowest.rank,
                    slowest.host,
                    percent(slowest.above_mean)
                );
                Self::new("imbalance", text, advice(remedy))
            }
            Finding::Waiting(ref finding) => waiting::note(finding),
            Finding::Exchange(ref finding) => exchanges::note(finding),
            Finding::Allreduce(ref finding) => allreduce::note(finding),
            Finding::Bandwidth { bytes_per_s, limit_bytes_per_s, share, remedy } => {
                let [rate, limit] = [bytes_per_s, limit_bytes_per_s].map(bytes);
                let text = format!(
                    "Compute moves {rate}/s, {} of the measured memory bandwidth of {limit}/s.",
                    percent(share)
                );
                Self::new("bandwidth", text, advice(remedy))
            }
            Finding::LaunchBound { launch_s, device_s } => {
                let [launch, device] = [launch_s, device_s].map(seconds);
                let text = format!(
                    "Launching GPU work takes the mean rank {launch}, longer than the {device} \
                     that the work takes."
                );
                Self::new("launch_bound", text, "Give each GPU more rows, or use the CPU.")
            }
            Finding::IdleGpu { busy } => Self::new(
                "idle_gpu",
                format!("The mean rank's GPU runs kernels for {} of the run.", percent(busy)),
                "See in the table of regions what the host does meanwhile, and shorten that or \
                 move it to the GPU.",
            ),
            Finding::ColdSetup { ref backend, cold_s, warm_s } => {
                let [cold, warm] = [cold_s, warm_s].map(seconds);
                let text = format!(
                    "The first opening of {backend} took {cold}, against {warm} later; the verdict \
                     is for later ones."
                );
                let advice = "If your solver opens it only once, go by the cold break-even, which \
                              `spmv-bench sweep` measures.";
                Self::new("cold_setup", text, advice)
            }
            Finding::RecordingCost { share } => {
                let text = format!(
                    "Recording slows a product by {}. The verdicts come from unrecorded blocks, \
                     but the profile includes it.",
                    percent(share)
                );
                Self::new("recording_cost", text, "`analyzer score` writes a filter that cuts it.")
            }
            Finding::NoProfile => Self::new(
                "unrecorded",
                "No profile was recorded, so communication is not split into its parts.",
                "Set `TRACE=profile`, or `TRACE=trace` for a timeline too.",
            ),
            Finding::NoRoles => {
                let text = "No region says whether it is communication or compute.";
                Self::new("unrecorded", text, GIVE_ROLES)
            }
            Finding::Unmarked { share, ref longest } => {
                let most =
                    longest.as_ref().map_or("outside any region".into(), |it| format!("in {it}"));
                let text = format!(
                    "{} of the time has no role, most of all {most}. It counts as the program's \
                     own work, so any communication in it is missing from the share.",
                    percent(share)
                );
                Self::new("unrecorded", text, GIVE_ROLES)
            }
        }
    }
}

const GIVE_ROLES: &str = "Run an MPI program under `mpi-record`, or put each call that communicates in a span with the \
     field `role = \"communication\"`.";

fn advice(remedy: Remedy) -> &'static str {
    match remedy {
        Remedy::CompareFormats => "Look to the format: compare them with `spmv-bench formats`.",
        Remedy::Overlap => "Drop `--no-overlap` to hide it behind compute.",
        Remedy::GraphPartition => {
            "Try `--partition graph` for a smaller halo, or fewer ranks with more threads."
        }
        Remedy::FewerRanks => "Try fewer ranks with more threads each.",
        Remedy::BalanceWork => {
            "Ranks with less work wait for the slowest one, so spread the work more evenly."
        }
        Remedy::CheckBinding => "Check that host and the binding, or try another `--partition`.",
        Remedy::KeepDataOnDevice => {
            "Most of it is copies between host and GPU, so keep the vectors on the GPU, as \
             `multiply_resident` does."
        }
        Remedy::OverlapOwnCalls => {
            "The call tree in the report's page shows its callers. Call it less often, or start it \
             earlier and compute until it is done."
        }
        Remedy::RecordTimeline => {
            "Record with `TRACE=trace` to tell waiting for late ranks from transfer."
        }
        Remedy::LargerMatrix => "Memory is not the limit for a matrix in cache: try a larger one.",
        Remedy::AutoFormat => {
            "That is near the limit: only moving fewer bytes helps, so try the AUTO format."
        }
        Remedy::SeeRanking => "The ranking shows what other settings do.",
        Remedy::MoreNodes => "That is near the limit: only more nodes or devices will help.",
    }
}
