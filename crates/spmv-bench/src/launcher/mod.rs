//! `srun`, `mpirun` and their kin: the one that started this process, and starting others.

mod parent;
mod start;

pub(crate) use parent::Parent;
pub(crate) use start::{Ending, LaunchCommand, RankLayout, cause_in, quoted, run};
