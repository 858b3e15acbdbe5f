//! `analyzer export`: a launch in the formats of the field's own tools.

mod cube;
mod folded;
#[cfg(feature = "otf2")]
mod otf2;
mod perfetto;
mod perfetto_messages;
mod purpose;
mod steps;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::draft::Draft;
use crate::load::{self, Damage, Launch};
use crate::render::terminal;

const EXAMPLES: &str = "\
Examples:
  analyzer export results --format cube --out exports       For Cube and pycubexr
  analyzer export results --format otf2 --out exports       For Vampir and otf2-print
  analyzer export results --format perfetto --out exports   For ui.perfetto.dev
  analyzer export results --format folded --out exports     For flamegraph.pl and speedscope";

const CREATOR: &str = concat!("Haloscope ", env!("CARGO_PKG_VERSION"));

/// Writes each launch as an OTF2 archive, a CUBE profile, a Perfetto trace or folded stacks
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A folder with results at any depth
    dir: PathBuf,
    /// What to write
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The folder to write to
    #[arg(long, value_name = "D")]
    out: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Timelines, from a run with TRACE=trace
    Otf2,
    /// Call-path profiles
    Cube,
    /// Timelines, from a run with TRACE=trace
    Perfetto,
    /// Sampled call stacks, from mpi-record
    Folded,
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { dir, format, out } = arguments;
    ensure!(
        cfg!(feature = "otf2") || *format != Format::Otf2,
        "this analyzer was built without OTF2. Install OTF2 3 (on Debian, \
         libopen-trace-format2-dev), then build with `cargo build --release -p analyzer --features otf2`"
    );
    let results = load::results(dir)?;
    results.all_damage().for_each(warn);
    let mut written = Vec::new();
    for launch in &results.launches {
        let context = || format!("cannot export {} to {}", launch.folder.display(), out.display());
        written.extend(export(launch, *format, out).with_context(context)?);
    }
    if *format == Format::Cube
        && !written.is_empty()
        && out.canonicalize()?.starts_with(dir.canonicalize()?)
    {
        eprintln!(
            "warning: move the export out of {}, or its report will count it as a run",
            dir.display()
        );
    }
    let lack = match format {
        Format::Cube => "profile of ours; run with TRACE=profile",
        Format::Folded => "samples; run the program under mpi-record, without TRACE_SAMPLE=off",
        Format::Otf2 | Format::Perfetto => "timeline of ours; run with TRACE=trace",
    };
    ensure!(!written.is_empty(), "{} has no {lack}", dir.display());
    Ok(written.iter().try_for_each(|path| writeln!(io::stdout(), "{}", path.display()))?)
}

/// Returns the file to open, or nothing if the launch did not record what the format holds.
fn export(launch: &Launch, format: Format, out: &Path) -> anyhow::Result<Option<PathBuf>> {
    let mut damage = Vec::new();
    let (timelines, has_data) = match format {
        Format::Cube => (Vec::new(), !launch.profiles.is_empty()),
        Format::Folded => {
            (Vec::new(), launch.profiles.iter().any(|profile| profile.samples.is_some()))
        }
        Format::Otf2 | Format::Perfetto => (launch.open_timelines(&mut damage), false),
    };
    damage.iter().for_each(warn);
    if !has_data && timelines.is_empty() {
        return Ok(None);
    }
    steps::warn_of_flaws(launch, &timelines);
    // The launch's name comes from a file, and must not lead out of the folder.
    let name = launch.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let stem = format!("{}ranks-{name:.200}", launch.ranks);
    let extension = match format {
        Format::Otf2 => "otf2",
        Format::Cube => "cubex",
        Format::Perfetto => "pftrace",
        Format::Folded => "folded",
    };
    let file_name = format!("{stem}.{extension}");
    let draft = Draft::inside(out)?;
    let path = draft.path().join(&file_name);
    match format {
        #[cfg(feature = "otf2")]
        Format::Otf2 => otf2::write(launch, &timelines, draft.path(), &stem)?,
        Format::Cube => cube::write(&launch.profiles, &path)?,
        Format::Folded => folded::write(&launch.profiles, &path)?,
        _ => perfetto::write(&timelines, &path)?,
    }
    draft.publish(&[])?;
    Ok(Some(out.join(file_name)))
}

fn warn(damage: &Damage) {
    eprintln!("{}", terminal::wrapped(&damage.to_string(), "warning: "));
}

/// Score-P numbers streams; ours have names.
fn location_name(name: &str, device: Option<u32>) -> String {
    device.map_or(name.to_owned(), |device| format!("CUDA[{device}:{name}]"))
}
