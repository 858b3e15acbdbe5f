//! Generates the wrappers from `calls.txt`, and has the program linked as a shared library.

mod emit;
mod table;

use std::ffi::CStr;
use std::path::PathBuf;
use std::{env, fs, io};

/// The functions of other libraries that we stand in for get the hidden version `HALOSCOPE`. The
/// loader binds a program's calls to such a symbol, but `dlsym` passes it by, and so a program that
/// looks for MPI finds what it would find without us. Rust's own symbols stay private.
const EXPORTS: &str = "HALOSCOPE { local: _R*; _ZN*; rust_*; __rust*; __rdl*; anon.*; DW.ref.*; _Unwind_*; private_*; };";

/// The dynamic loader that runs this script, which is not in `/lib64` on every system.
fn own_loader() -> Option<String> {
    // SAFETY: the loader fills in the description, whose name is then a C string that it keeps.
    unsafe {
        let mut found = std::mem::zeroed();
        let base = libc::getauxval(libc::AT_BASE) as *const libc::c_void;
        let is_found = libc::dladdr(base, &mut found) != 0;
        is_found.then(|| CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned())
    }
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=calls.txt");
    let variable = |name| env::var(name).expect("cargo sets it");
    let architecture = variable("CARGO_CFG_TARGET_ARCH");
    if !["x86_64", "aarch64"].contains(&architecture.as_str()) {
        println!("cargo::error=mpi-record runs on x86-64 and AArch64 only");
    }
    let standard = match architecture.as_str() {
        "x86_64" => "/lib64/ld-linux-x86-64.so.2",
        _ => "/lib/ld-linux-aarch64.so.1",
    };
    // A build that names its target is meant for other machines.
    let is_for_here = !variable("OUT_DIR").contains(&variable("TARGET"));
    let loader = own_loader().filter(|_| is_for_here).unwrap_or(standard.to_owned());
    println!("cargo::rustc-env=LOADER={loader}");

    let folder = PathBuf::from(variable("OUT_DIR"));
    let functions = table::parse(&fs::read_to_string("calls.txt")?);
    fs::write(folder.join("wrappers.rs"), emit::source(&functions, &architecture))?;

    // `cargo install` installs no library, so the program is its own: see src/host/entry.rs.
    let exports = folder.join("exports.map");
    fs::write(&exports, EXPORTS)?;
    let script = format!("--version-script={}", exports.display());
    for argument in [
        "-shared",
        "-Wl,--entry=haloscope_start,--undefined=private_MPI_Init,--undefined=_Unwind_Resume",
        "-Xlinker",
        &script,
    ] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}
