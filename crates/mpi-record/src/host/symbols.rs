//! The function, file and line of an address in a program or a library.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use object::{Object, ObjectSymbol, SymbolKind};

use crate::host::loader;

/// Where distributions install the debug information that they strip.
const DEBUG_FILES: &str = "/usr/lib/debug/.build-id";

#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    pub(crate) function: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

/// One for each of `offsets`. The file is open only meanwhile, since its tables can be large.
pub(crate) fn resolve(path: &Path, offsets: &[u64]) -> Vec<Source> {
    let contents = loader::map(path);
    let Some(file) = contents.as_deref().and_then(|contents| object::File::parse(contents).ok())
    else {
        return vec![Source::default(); offsets.len()];
    };
    let debug_file = separate_debug_file(path, &file);
    let has_lines = debug_file.is_some() || file.has_debug_symbols();
    let loader =
        has_lines.then(|| Loader::new(debug_file.as_deref().unwrap_or(path)).ok()).flatten();
    let functions = functions(&file);
    let resolve = |&offset: &u64| {
        let source = loader.as_ref().and_then(|loader| in_debug_information(loader, offset));
        let mut source = source.unwrap_or_default();
        source.function = source.function.or_else(|| in_symbols(&functions, offset));
        source
    };
    offsets.iter().map(resolve).collect()
}

/// By GDB's rules: the build id, or the name in `.gnu_debuglink` beside the file.
fn separate_debug_file(path: &Path, file: &object::File<'_>) -> Option<PathBuf> {
    let build_id = file.build_id().ok()??;
    let digits = String::from_iter(build_id.iter().map(|byte| format!("{byte:02x}")));
    let (folder, name) = digits.split_at_checked(2)?;
    let link = file.gnu_debuglink().ok().flatten().and_then(|(name, _)| str::from_utf8(name).ok());
    let is_of_this_build = |candidate: &PathBuf| {
        let contents = loader::map(candidate);
        let file = contents.as_deref().and_then(|contents| object::File::parse(contents).ok());
        file.is_some_and(|file| file.build_id().ok().flatten() == Some(build_id))
    };
    [format!("{DEBUG_FILES}/{folder}/{name}.debug").into()]
        .into_iter()
        .chain(link.map(|name| path.with_file_name(name)))
        .find(is_of_this_build)
}

/// The innermost function, where others were inlined.
fn in_debug_information(loader: &Loader, offset: u64) -> Option<Source> {
    let frame = loader.find_frames(offset).ok()?.next().ok()??;
    Some(Source {
        function: frame.function.and_then(|name| name.demangle().ok().map(Cow::into_owned)),
        file: frame.location.as_ref().and_then(|location| location.file).map(String::from),
        line: frame.location.and_then(|location| location.line),
    })
}

fn functions<'a, 'b>(file: &'b object::File<'a>) -> Vec<object::Symbol<'a, 'b>> {
    let is_function = |symbol: &object::Symbol<'_, '_>| symbol.kind() == SymbolKind::Text;
    let mut functions =
        Vec::from_iter(file.symbols().chain(file.dynamic_symbols()).filter(is_function));
    functions.sort_by_cached_key(|symbol| (symbol.address(), symbol.size()));
    functions
}

/// In a stripped library the nearest symbol is often another function's, so its size must reach.
fn in_symbols(functions: &[object::Symbol<'_, '_>], offset: u64) -> Option<String> {
    let symbol = functions[..functions.partition_point(|it| it.address() <= offset)].last()?;
    let name = symbol.name().ok().filter(|_| offset - symbol.address() < symbol.size())?;
    Some(addr2line::demangle_auto(name.into(), None).into_owned())
}
