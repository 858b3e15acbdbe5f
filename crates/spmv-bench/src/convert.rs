//! `spmv-bench convert`: saves a matrix for quick loading, or for other programs.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::flags::{LimitFlags, MatrixFlags, usage};
use crate::terminal::{self, labelled};
use crate::world::World;
use crate::{input, watchdog};

#[derive(clap::Args, Debug)]
#[command(after_help = "Examples:
  mpirun -np 8 spmv-bench convert --matrix Geo_1438.tar.gz --out Geo_1438.bin
  spmv-bench convert --generate fem3:40 --out fem3.mtx")]
pub(crate) struct Args {
    /// The file to write: Matrix Market if its name ends in .mtx, else the binary form
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    matrix: MatrixFlags,
    #[command(flatten)]
    pub(crate) limit: LimitFlags,
}

impl Args {
    fn ends_in(&self, extension: &str) -> bool {
        self.out.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    }

    /// What can be told before a long read.
    fn check_out(&self) -> Result<()> {
        let out = self.out.display();
        if let Some(other) = ["gz", "rb", "hb", "rua"].into_iter().find(|e| self.ends_in(e)) {
            return Err(usage(format!("convert writes .mtx or the binary form, not .{other}")));
        }
        ensure!(!self.out.is_dir(), "{out} is a folder; give --out the name of a file");
        ensure!(self.force || !self.out.exists(), "{out} exists; give --force to replace it");
        ensure!(self.out.with_file_name(".").is_dir(), "cannot write {out}: no such folder");
        Ok(())
    }
}

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    world.expect_alike("their flags", args)?;
    world.agree(args.check_out())?;
    let (matrix, summary) = input::load(world, &args.matrix)?;
    watchdog::preparing("while saving the matrix");
    if args.ends_in("mtx") {
        matrix.save_matrix_market(&args.out)?;
    } else {
        matrix.save_binary(&args.out)?;
    }
    let lines = [terminal::matrix_line(&summary), labelled("saved as", args.out.display())];
    terminal::print(world, lines.join("\n"))
}
