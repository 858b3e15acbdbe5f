//! `analyzer report`.

use std::path::PathBuf;

/// Judges the results in a folder and writes a report
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A folder with results at any depth
    dir: PathBuf,
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let results = crate::load::results(&arguments.dir)?;
    for launch in &results.launches {
        println!("{}: {} ranks", launch.name, launch.ranks);
    }
    results.all_damage().for_each(|damage| eprintln!("warning: {damage}"));
    Ok(())
}
