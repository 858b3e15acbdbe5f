//! `srun`, `mpirun` and their kin: the one that started this process, and starting others.

mod parent;
mod start;

pub(crate) use parent::{Kind, Parent};
pub(crate) use start::{Ending, Launcher, Layout, cause_in, quoted, run};
