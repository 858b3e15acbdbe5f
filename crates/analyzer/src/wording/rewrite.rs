//! How to act on a replay's verdict, and how far it carries.

use super::note::Note;
use super::replay::NEGLIGIBLE;
use crate::display::{count, list};
use crate::judge::ReplayVerdict;
use crate::model::Run;

pub(crate) fn notes(run: &Run, verdict: &ReplayVerdict) -> Vec<Note> {
    let Some(recorded) = run.replay() else { return Vec::new() };
    if verdict.most_share < NEGLIGIBLE {
        let text = "No other MPI calls would pay here.";
        return vec![Note::new(
            "elsewhere",
            text,
            "`analyzer report` on the recording shows where the rest of its time goes.",
        )];
    }
    let ReplayVerdict { nearest, current, .. } = verdict;
    let mut text = format!("The exchange at {} uses {}", recorded.place, list(&recorded.calls));
    text += &if nearest == current {
        format!(", so {current} stands for it.")
    } else {
        format!(". That is nearest to {nearest}, which has no time, so {current} stands for it.")
    };
    let blocks = ["MPI_Send", "MPI_Ssend", "MPI_Recv", "MPI_Sendrecv", "MPI_Sendrecv_replace"];
    if recorded.calls.iter().any(|call| blocks.contains(&call.as_str())) {
        text += " The replay starts all messages at once, so it does not show what blocking costs.";
    }
    let mut notes = vec![Note::new("program_calls", text, "")];
    let leading = verdict.rewrites.first().filter(|it| it.saving_share >= NEGLIGIBLE);
    let (name, mut text) = match (verdict.best(), leading) {
        (Some(best), _) => (&*best.name, format!("{} is these calls", best.name)),
        (_, Some(it)) => {
            (&*it.name, format!("{} leads, but not surely. It is these calls", it.name))
        }
        _ => (*current, format!("{current} is these calls")),
    };
    if name.starts_with("MPI_") {
        let window = run.configuration().map_or("", |it| &it.window);
        text += &format!(", on a window from {}", window_call(window));
    }
    notes.push(Note::new("mpi_calls", text + ":", mpi_calls(name)));
    for library in &recorded.libraries {
        match library.as_str() {
            "PETSc" => notes.push(Note::new("petsc", "The nearest in PETSc:", petsc(name))),
            "PSBLAS" => notes.push(Note::new(
                "psblas",
                "The nearest in PSBLAS's branch communication_v2:",
                psblas(name),
            )),
            _ => {}
        }
    }
    notes.push(Note::new(
"confirm",
"The verdict is about MPI calls. The program's own code around them differs, and can reverse it.",
"To confirm a change, record four launches with `TRACE_DIR=before` and four with \
         `TRACE_DIR=after`, then run `analyzer diff before after`.",
    ));
    let others = (recorded.exchanges as usize).saturating_sub(recorded.parts.len().max(1));
    if others > 0 && recorded.covered_share.is_none_or(|share| share < 0.95) {
        let others = count(others, "other exchange");
        let text = format!("The program has {others}, which this verdict does not cover.");
        notes.push(Note::new(
            "other_exchanges",
            text,
            "Without `--exchange`, a replay covers 95% of the time in all.",
        ));
    }
    notes
}

fn window_call(window: &str) -> &'static str {
    match window {
        "create" => "MPI_Win_create",
        "dynamic" => "MPI_Win_create_dynamic",
        _ => "MPI_Win_allocate",
    }
}

fn mpi_calls(backend: &str) -> &'static str {
    match backend {
        "P2P" => "`MPI_Irecv` and `MPI_Isend` for each peer, then one `MPI_Waitall`.",
        "P2P_PERSISTENT" => {
            "`MPI_Recv_init` and `MPI_Send_init` once, then `MPI_Startall` and `MPI_Waitall` each time."
        }
        "NEIGHBOR" => {
            "`MPI_Dist_graph_create_adjacent` once, then `MPI_Ineighbor_alltoallv` and a wait each time."
        }
        "PNEIGHBOR" => {
            "`MPI_Dist_graph_create_adjacent` and `MPI_Neighbor_alltoallv_init` (`MPIX_` in Open MPI \
             4) once, then `MPI_Start` and a wait each time."
        }
        "MPI_GET" => {
            "`MPI_Win_post`, `MPI_Win_start`, `MPI_Get` from each peer, `MPI_Win_complete` and \
             `MPI_Win_wait`."
        }
        "MPI_PUT" => {
            "`MPI_Win_post`, `MPI_Win_start`, `MPI_Put` to each peer, `MPI_Win_complete` and \
             `MPI_Win_wait`."
        }
        "SHARED" => {
            "`MPI_Comm_split_type` and `MPI_Win_allocate_shared` once. Within a node each rank then \
             copies from its peers' buffers, ordered by flags and `MPI_Win_sync`; between nodes it \
             uses `MPI_Irecv` and `MPI_Isend`."
        }
        _ => "see the manual of the release that made this study.",
    }
}

fn petsc(backend: &str) -> &'static str {
    match backend {
        "P2P" | "P2P_PERSISTENT" => {
            "`-sf_type basic`, its default, which uses persistent requests."
        }
        "NEIGHBOR" => "`-sf_type neighbor`.",
        "PNEIGHBOR" => {
            "`-sf_type neighbor -sf_neighbor_persistent`, which needs MPI 4 and a PETSc that has it."
        }
        "MPI_GET" | "MPI_PUT" => {
            "`-sf_type window -sf_window_sync active`, which reads ghosts with `MPI_Get`. Its own \
             code around that can make it far slower than our MPI_GET."
        }
        _ => {
            "no `-sf_type` does this. For a matrix's product our plug-in does, with \
             `-mat_haloscope_options backend=SHARED` once `-dll_append` has loaded it."
        }
    }
}

fn psblas(backend: &str) -> &'static str {
    match backend {
        "P2P" | "P2P_PERSISTENT" => {
            "`desc%set_comm_scheme` with `psb_comm_isend_irecv_`, its default."
        }
        "NEIGHBOR" => "`desc%set_comm_scheme` with `psb_comm_ineighbor_alltoallv_`.",
        "PNEIGHBOR" => "`desc%set_comm_scheme` with `psb_comm_persistent_ineighbor_alltoallv_`.",
        "MPI_GET" => "`desc%set_comm_scheme` with `psb_comm_rma_pull_`, whose window is dynamic.",
        "MPI_PUT" => "`desc%set_comm_scheme` with `psb_comm_rma_push_`, whose window is dynamic.",
        _ => "none of its schemes does this.",
    }
}
