//! An installation of the library under test, and programs built against it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use crate::launch::{Ended, Launch, workspace};

/// Installed once, with warnings as errors, which makes this the lint of the C and Fortran sources.
pub(crate) static PREFIX: LazyLock<Installation> = LazyLock::new(|| {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("c-api");
    _ = fs::remove_dir_all(&path);
    let library = env::current_exe().unwrap().with_file_name("libhaloscope.so");
    let install = Launch::new().env("CFLAGS", C_FLAGS).env("FFLAGS", FORTRAN_FLAGS);
    let install = install.arg(workspace().join("scripts/install-libraries"));
    Installation { remarks: install.arg(library).arg(&path).run().succeeds().stderr, path }
});

const C_FLAGS: &str = "-Wall -Werror";
const FORTRAN_FLAGS: &str = "-std=f2008 -Wall -Wextra -Werror -fcheck=all";

pub(crate) struct Installation {
    pub(crate) path: PathBuf,
    /// What the script said that it left out.
    pub(crate) remarks: String,
}

/// The C compiler of the MPI that the tests were built with.
pub(crate) fn mpicc() -> String {
    env::var("MPICC").unwrap_or_else(|_| "mpicc".to_owned())
}

/// Compiles a file of the checkout with the flags that pkg-config has for `package`.
pub(crate) fn compile(compiler: &str, source: &str, package: &str) -> PathBuf {
    let source = workspace().join(source);
    let program = PREFIX.path.join(source.file_stem().unwrap());
    let ours = PREFIX.path.join("lib/pkgconfig");
    let search = format!("{}:{}", ours.display(), env::var("PKG_CONFIG_PATH").unwrap_or_default());
    let ask = Launch::new().env("PKG_CONFIG_PATH", search).words("pkg-config --cflags --libs");
    let flags = ask.arg(package).run().succeeds().stdout;
    let compile = Launch::new().words(compiler).words(C_FLAGS).arg(source).words(&flags);
    compile.words("-lm -o").arg(&program).run().succeeds();
    program
}

/// For a program that must find the library by itself, without the path that cargo sets.
pub(crate) fn as_a_user() -> Launch {
    let built = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let others = env::split_paths(&inherited).filter(|folder| !folder.starts_with(&built));
    Launch::new().env("LD_LIBRARY_PATH", env::join_paths(others).unwrap())
}

impl Ended {
    /// Every rank must report, because another MPI's launcher starts worlds of one rank.
    #[track_caller]
    pub(crate) fn finishes_on(self, ranks: usize) -> Self {
        let ended = self.succeeds();
        for rank in 0..ranks {
            assert!(ended.stdout.contains(&format!("rank {rank} is done")), "{}", ended.stdout);
        }
        ended
    }
}
