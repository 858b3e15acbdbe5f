//! The source file and line of an address, from debug information.

use std::sync::LazyLock;

use addr2line::Loader;
use job_env::Launcher;

use super::loader::Object;
use super::names;

/// Only so many ranks read it unasked, or thousands would on a shared file system. The analyzer
/// takes an address's line from whichever rank has it.
const READING_RANKS: u32 = 16;

pub(crate) fn this_rank_reads() -> bool {
    static READS: LazyLock<bool> = LazyLock::new(|| {
        Launcher::detect().is_none_or(|it| it.rank().unwrap_or(0) < READING_RANKS)
    });
    *READS
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Line {
    pub(crate) function: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

/// One object's debug information, whose tables can be large.
pub(crate) struct Lines(Loader);

// SAFETY: the loader owns all that it points to, and its cells are used by one thread at a time.
unsafe impl Send for Lines {}

impl Lines {
    pub(crate) fn of(object: &Object) -> Option<Self> {
        Loader::new(object.symbols().debug_file.as_ref()?).ok().map(Self)
    }

    /// In the innermost function, where others were inlined.
    pub(crate) fn at(&self, offset: u64) -> Option<Line> {
        let frame = self.0.find_frames(offset).ok()?.next().ok()??;
        let symbol = frame.function.as_ref().and_then(|name| name.raw_name().ok());
        Some(Line {
            function: symbol.map(|symbol| names::brief(&symbol)),
            file: frame.location.as_ref().and_then(|location| location.file).map(String::from),
            line: frame.location.and_then(|location| location.line),
        })
    }

    /// The file and line alone, which is quicker.
    pub(crate) fn location(&self, offset: u64) -> Option<(String, Option<u32>)> {
        let location = self.0.find_location(offset).ok()??;
        Some((location.file?.to_owned(), location.line))
    }
}
