//! The command line, which becomes the program with this file preloaded.

use std::ffi::{CString, OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};
use std::{env, ptr};

use clap::Parser;
use object::elf::PT_INTERP;
use object::read::elf::{ElfFile64, ProgramHeader};
use profile_format::DEFAULT_RESULTS_DIR;
use region_recorder::Settings;

use super::message::{self, NAME};
use super::{symbols, unrecorded};

const VARIABLES: &str = "\
Variables:
  TRACE         profile (the default), trace (a profile and a timeline), or off
  TRACE_DIR     Where the results go [default: haloscope-results]
  TRACE_FILTER  A filter file, in Score-P's language
  TRACE_SAMPLE  Samples a second on each thread, or off [default: 250]
  TRACE_MEMORY  The most memory that a rank's recording may take [default: 256M]
  TRACE_DISK    The most that a rank's timeline may take [default: 1G]
  SCOREP_CUDA_ENABLE  yes records kernels and copies, through CUPTI

Example:
  mpirun -np 8 mpi-record lmp -in melt.in
  analyzer report haloscope-results";

/// Records where the time of an MPI program goes, which needs no change and no rebuild
#[derive(Parser)]
#[command(name = NAME, version, after_help = VARIABLES, arg_required_else_help = true)]
struct Args {
    /// The program, or a script that starts it, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// Returns only if the program was not started, with the exit code.
pub(super) fn run<'a>(arguments: impl Iterator<Item = &'a OsStr>) -> i32 {
    let Args { command } = Args::parse_from(arguments);
    let settings = match settings() {
        Ok(settings) => settings,
        Err(error) => {
            message::print(error);
            return 2;
        }
    };
    if settings.is_enabled()
        && let Err(error) = prepare(&settings, &command[0])
    {
        message::print(error);
        return 1;
    }
    let error = execute(&command);
    message::print(format_args!("cannot run {}: {error}", command[0].display()));
    // As a shell has it.
    if error.kind() == ErrorKind::NotFound { 127 } else { 126 }
}

/// A profile is the default, as it is in Score-P, where only its own switch turns it off.
fn settings() -> Result<Settings, region_recorder::Error> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let settings = Settings::from_env(NAME)?;
    if settings.is_enabled() || is_set("TRACE") || is_set("SCOREP_ENABLE_PROFILING") {
        return Ok(settings);
    }
    set("TRACE", "profile");
    Settings::from_env(NAME)
}

fn prepare(settings: &Settings, program: &OsStr) -> io::Result<()> {
    let library = env::current_exe()?;
    preload(&library)?;
    offer_as_tool(&library, settings);
    if settings.sample_hz().is_some() {
        crate::samples::unblock_signal();
    }
    // The program, or its script, may change folder before it starts MPI.
    let results = settings.results_dir().unwrap_or(Path::new(DEFAULT_RESULTS_DIR));
    set("TRACE_DIR", path::absolute(results)?);
    for name in ["TRACE_FILTER", "SCOREP_FILTERING_FILE"] {
        if let Some(filter) = env::var_os(name).filter(|filter| !filter.is_empty()) {
            set(name, path::absolute(filter)?);
        }
    }
    // AddressSanitizer would otherwise refuse to start behind another library.
    prepend("ASAN_OPTIONS", OsStr::new("verify_asan_link_order=0"));

    if which::which(program).is_ok_and(|path| is_static(&path) == Some(true)) {
        message::print_for_all(format_args!(
            "{} is linked statically, so its MPI calls cannot be recorded. Link it with MPI's \
             shared library. It runs unrecorded.",
            program.display()
        ));
    } else if message::is_first_rank() {
        set(unrecorded::VARIABLE, unrecorded::watch_this_process());
    }
    Ok(())
}

/// NVTX, Kokkos and CUDA each load the one tool that a variable names. Another tool keeps its place.
fn offer_as_tool(library: &Path, settings: &Settings) {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if !is_set("NVTX_INJECTION64_PATH") {
        set("NVTX_INJECTION64_PATH", library);
    }
    if !is_set("KOKKOS_TOOLS_LIBS") && !is_set("KOKKOS_PROFILE_LIBRARY") {
        set("KOKKOS_TOOLS_LIBS", library);
    }
    match settings.cuda_buffer() {
        Some(_) if is_set("CUDA_INJECTION64_PATH") => message::print_for_all(
            "another tool has set CUDA_INJECTION64_PATH, so kernels and copies are not recorded. All else is.",
        ),
        Some(_) => set("CUDA_INJECTION64_PATH", library),
        None => {}
    }
}

/// The loader splits `LD_PRELOAD` at blanks and colons, but its search path only at colons.
fn preload(library: &Path) -> io::Result<()> {
    let has = |byte| library.as_os_str().as_bytes().contains(&byte);
    match (library.parent(), library.file_name()) {
        _ if has(b':') => Err(io::Error::other(format!(
            "{} cannot be preloaded, because its path has a colon. Move it to another folder.",
            library.display()
        )))?,
        (Some(folder), Some(name)) if has(b' ') => {
            prepend("LD_LIBRARY_PATH", folder.as_os_str());
            prepend("LD_PRELOAD", name);
        }
        _ => prepend("LD_PRELOAD", library.as_os_str()),
    }
    Ok(())
}

/// Nothing for a script.
fn is_static(program: &Path) -> Option<bool> {
    let contents = symbols::map(program)?;
    let elf = ElfFile64::<object::Endianness>::parse(&*contents).ok()?;
    Some(elf.elf_program_headers().iter().all(|header| header.p_type(elf.endian()) != PT_INTERP))
}

fn prepend(name: &str, first: &OsStr) {
    let rest = env::var_os(name).filter(|rest| !rest.is_empty());
    set(name, Vec::from_iter([first].into_iter().chain(rest.as_deref())).join(OsStr::new(":")));
}

fn set(name: &str, value: impl AsRef<OsStr>) {
    // SAFETY: this process has one thread.
    unsafe { env::set_var(name, value) };
}

/// `Command::exec` would also reset `SIGPIPE`.
fn execute(command: &[OsString]) -> io::Error {
    let words =
        Vec::from_iter(command.iter().filter_map(|word| CString::new(word.as_bytes()).ok()));
    let list = Vec::from_iter(words.iter().map(|word| word.as_ptr()).chain([ptr::null()]));
    // SAFETY: the list has C strings that outlive the call, and ends with a null pointer.
    unsafe { libc::execvp(list[0], list.as_ptr()) };
    io::Error::last_os_error()
}
