//! What to try on a recorded program, in words. Each begins with its bound.

use super::{Note, function_name};
use crate::display::{percent, seconds};
use crate::judge::{Advice, Measure};

impl From<&Advice> for Note {
    fn from(Advice { measure, most_share }: &Advice) -> Self {
        let note = match measure {
            Measure::Replay => Self::new(
                "replay",
                "other MPI calls for the exchanges.",
                "To see what they would save, launch `spmv-bench --pattern DIR --out results` as you \
                 launched the program, with this recording's folder for DIR.",
            ),
            Measure::Filter => Self::new(
                "filter",
                "a cheaper recording. That time is the recorder's own, and an unrecorded run does not have it.",
                "`analyzer score` on this folder writes a filter for the dearest regions.",
            ),
            Measure::PlugIn { served } => Self::new(
                "plug_in",
                format!(
                    "the PETSc plug-in, which serves the {} in products, triangular solves and SOR of AIJ matrices.",
                    percent(*served)
                ),
                "Add `-dll_append PREFIX/lib/libhaloscope_petsc.so` to the program's options.",
            ),
            Measure::Balance { slowest, extra } => {
                let mut text = format!(
                    "a better balance. Rank {} on {} is the slowest rank: its own work takes {} longer than the mean rank's",
                    slowest.rank,
                    slowest.host,
                    percent(slowest.above_mean)
                );
                if let Some(extra) = extra {
                    text += &format!(
                        ", above all in {} ({} more)",
                        function_name(&extra.function),
                        seconds(extra.extra_s)
                    );
                }
                Self::new(
                    "imbalance",
                    text + ".",
                    "Spread that work more evenly, and check that the rank has a core of its own.",
                )
            }
            Measure::FewerReductions { in_krylov_solver } => Self::new(
                "allreduce",
                "fewer reductions. Even the rank that waits least spends that in allreduces.",
                if *in_krylov_solver {
                    "Try a solver that merges or hides them, such as `-ksp_type pipecg` or `-ksp_type pgmres`."
                } else {
                    "Merge those that follow one another, or test for convergence less often."
                },
            ),
            Measure::Function { name, callers, is_idle } => {
                let callers = Vec::from_iter(callers.iter().take(3).map(|it| function_name(it)));
                let under = if callers.is_empty() {
                    String::new()
                } else {
                    format!(", under {}", callers.join(" < "))
                };
                match is_idle {
                    true => Self::new(
                        "function",
                        format!("less {}{under}.", name.trim_matches(['[', ']'])),
                        "",
                    ),
                    false => Self::new(
                        "function",
                        format!("less time in {}{under}.", function_name(name)),
                        "See whether a setting chooses another method there, or calls it less often.",
                    ),
                }
            }
        };
        let text = format!("Up to {} of the run: {}", percent(*most_share), note.text);
        Self { text, most_share: Some(*most_share), ..note }
    }
}
