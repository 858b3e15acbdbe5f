//! The halo's saving beside the reductions, in words.

use profile_format::study::BASELINE;

use super::note::Note;
use crate::display::{count, percent, seconds};
use crate::judge::AllreduceFinding;

/// Conjugate gradients take two dot products for each product with the matrix.
const IN_A_CG_ITERATION: f64 = 2.0;

pub(super) fn note(finding: &AllreduceFinding) -> Note {
    let (text, reductions_weigh_more) = match *finding {
        AllreduceFinding::Study { allreduce_s, ref backend, exchange_s, gain_s } => {
            let cg_s = IN_A_CG_ITERATION * allreduce_s;
            let [one, cg, exchange] = [allreduce_s, cg_s, exchange_s].map(seconds);
            let saving =
                gain_s.map(seconds).map(|it| format!(", and saves {it} against {BASELINE}"));
            let text = format!(
                "An allreduce of one number takes {one}, so the two of a CG iteration take {cg} \
                 even if no rank is late. Beside that, {backend}'s exchange takes {exchange}{}.",
                saving.unwrap_or_default()
            );
            (text, cg_s > gain_s.unwrap_or(exchange_s))
        }
        AllreduceFinding::Replay {
            allreduce_s,
            count: calls,
            share,
            transfer_share,
            halo_share,
        } => {
            let text = format!(
                "The program's {} took {} of its run, beside at most {} to be saved on the \
                 replayed exchanges. At {} for one number they would take {}, and the rest is late ranks or \
                 longer vectors.",
                count(calls.ceil() as u64, "allreduce"),
                percent(share),
                percent(halo_share),
                seconds(allreduce_s),
                percent(transfer_share)
            );
            (text, transfer_share > halo_share.max(0.01))
        }
    };
    let advice = if reductions_weigh_more {
        "The reductions weigh more than the halo: try a solver that merges or hides them, such as \
         pipelined CG."
    } else {
        ""
    };
    Note::new("allreduce", text, advice)
}
