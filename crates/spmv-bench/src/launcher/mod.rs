//! `srun`, `mpirun` and their kin: the one that started this process, and starting others.

mod command;
mod parent;
mod run;

pub(crate) use command::{LaunchCommand, RankLayout};
pub(crate) use parent::Parent;
pub(crate) use run::{Ending, cause_in, run};
