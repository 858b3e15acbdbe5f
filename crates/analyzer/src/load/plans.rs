//! The files of `spmv-bench plan`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use profile_format::Document;
use profile_format::plan::{Plan, PlannedHalo};

use super::{Damage, Harm};

/// The oldest first. Every halo is consistent.
pub(super) fn load(paths: &[PathBuf], damage: &mut Vec<Damage>) -> Vec<Plan> {
    let mut plans = Vec::new();
    for path in paths {
        match read(path) {
            Ok(plan) => plans.push(plan),
            Err(error) => damage.push(Damage::new(path, Harm::Unreadable, error)),
        }
    }
    plans.sort_by(|a, b| a.origin.launch.cmp(&b.origin.launch));
    plans
}

fn read(path: &Path) -> anyhow::Result<Plan> {
    let plan = Plan::load(path)?;
    ensure!(plan.halos.iter().all(PlannedHalo::is_consistent), "it names a rank that it lacks");
    Ok(plan)
}
