//! Finds results at any depth, reads them, and names whatever is damaged.

mod anchor;
mod cube;
mod cubex;
mod cubex_rows;
mod foreign;
mod line_prefix;
mod plans;
mod psblas;

use std::path::Path;

use anyhow::bail;
use profile_format::plan::Plan;

pub(crate) use foreign::Foreign;
pub(crate) use psblas::{Block, PrintedConfiguration};
pub(crate) use result_reader::{Damage, Harm, Launch};

/// Everything that a folder holds.
#[derive(Debug, Default)]
pub(crate) struct Results {
    /// Haloscope's own launches, by rank count and then by name.
    pub(crate) launches: Vec<Launch>,
    /// What PSBLAS and Score-P left.
    pub(crate) foreign: Vec<Foreign>,
    /// The oldest first.
    pub(crate) plans: Vec<Plan>,
    /// The damage that belongs to no single launch.
    pub(crate) damage: Vec<Damage>,
}

impl Results {
    pub(crate) fn all_damage(&self) -> impl Iterator<Item = &Damage> {
        let own = self.launches.iter().flat_map(|launch| &launch.damage);
        own.chain(self.foreign.iter().flat_map(|foreign| &foreign.damage)).chain(&self.damage)
    }
}

/// Reads all results under `root`, which may also be one file. Fails only if nothing is usable.
pub(crate) fn results(root: &Path) -> anyhow::Result<Results> {
    let mut damage = Vec::new();
    let files = result_reader::files(root, &mut damage)?;
    let launches = result_reader::launches(&files, &mut damage);
    let foreign = foreign::load(&files, &launches, &mut damage);
    let plans = plans::load(&files.plans, &mut damage);
    if launches.is_empty() && foreign.is_empty() && plans.is_empty() {
        let line =
            |damage: &Damage| format!("\n  {}", crate::display::printable(&damage.to_string()));
        let named: String = damage.iter().take(20).map(line).collect();
        bail!(
            "no results in {}. Looked at any depth for Haloscope's rank-*.study.json, \
             rank-*.profile.json and rank-*.formats.json, PSBLAS's run.out or its lines in a job's \
             output, and Score-P's *.cubex.{named}",
            root.display()
        );
    }
    Ok(Results { launches, foreign, plans, damage })
}
