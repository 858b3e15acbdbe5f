//! Generates the wrappers from `calls.txt`, and has the program linked as a shared library.

mod emit;
mod table;

use std::path::PathBuf;
use std::{env, fs, io};

/// All else stays private, so that it cannot displace a name of the recorded program's.
const EXPORTS: &str =
    "{ global: MPI_*; PMPI_*; MPIX_*; PMPIX_*; mpi_*; haloscope_*; _exit; local: *; };";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=calls.txt");
    let variable = |name| env::var(name).expect("cargo sets it");
    let architecture = variable("CARGO_CFG_TARGET_ARCH");
    if !["x86_64", "aarch64"].contains(&architecture.as_str()) {
        println!("cargo::error=mpi-record runs on x86-64 and AArch64 only");
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    let functions = table::parse(&fs::read_to_string("calls.txt")?);
    fs::write(folder.join("wrappers.rs"), emit::source(&functions, &architecture))?;

    // `cargo install` installs no library, so the program is its own: see src/host/entry.rs.
    let exports = folder.join("exports.map");
    fs::write(&exports, EXPORTS)?;
    let script = format!("--version-script={}", exports.display());
    for argument in
        ["-shared", "-Wl,--entry=haloscope_start,--undefined=MPI_Init", "-Xlinker", &script]
    {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}
