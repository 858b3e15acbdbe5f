//! The functions of a program or a library, from its symbol tables. Debug information is not read.

use std::fs::File;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::{Object as _, ObjectSymbol, SymbolKind};

use super::loader::Object;

/// Where distributions install the debug information that they strip.
const DEBUG_FILES: &str = "/usr/lib/debug/.build-id";

#[derive(Debug, Default)]
pub(crate) struct Symbols {
    /// By address: the start, the size and the name.
    functions: Vec<(u64, u64, &'static [u8])>,
    /// The file that has its debug information, if any has.
    pub(crate) debug_file: Option<PathBuf>,
}

impl Symbols {
    /// Empty where the file is gone, or is no longer the one that was loaded.
    pub(super) fn of(object: &Object) -> Self {
        let mut symbols = Self::default();
        let path = object.readable_path();
        let Some(own) = map(path).filter(|it| it.starts_with(&object.mapping.head)) else {
            return symbols;
        };
        let Some(file) = parse_for_good(own) else { return symbols };
        symbols.add(&file);
        if file.has_debug_symbols() {
            symbols.debug_file = Some(path.to_owned());
        } else if let Some((path, separate)) = separate_debug_file(object.path(), &file) {
            symbols.add(&separate);
            symbols.debug_file = Some(path);
        }
        // Of several names for one function, the public one has fewest underscores before it.
        let underscores = |name: &[u8]| name.iter().take_while(|&&byte| byte == b'_').count();
        symbols.functions.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| {
                (underscores(a.2), a.2.len(), a.2).cmp(&(underscores(b.2), b.2.len(), b.2))
            })
        });
        symbols.functions.dedup_by_key(|function| function.0);
        symbols.functions.shrink_to_fit();
        symbols
    }

    fn add(&mut self, file: &object::File<'static>) {
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            if let (SymbolKind::Text, 1.., Ok(name)) =
                (symbol.kind(), symbol.size(), symbol.name_bytes())
            {
                self.functions.push((symbol.address(), symbol.size(), name));
            }
        }
    }

    /// In a stripped library the nearest symbol is often another function's, so its size must reach.
    pub(crate) fn at(&self, offset: u64) -> Option<&'static str> {
        let after = self.functions.partition_point(|function| function.0 <= offset);
        let &(start, size, name) = self.functions[..after].last()?;
        str::from_utf8(name).ok().filter(|_| offset - start < size)
    }
}

/// By GDB's rules: the build id, or the name in `.gnu_debuglink` beside the file.
fn separate_debug_file(
    path: &Path,
    file: &object::File<'_>,
) -> Option<(PathBuf, object::File<'static>)> {
    let build_id = file.build_id().ok()??;
    let digits = String::from_iter(build_id.iter().map(|byte| format!("{byte:02x}")));
    let (folder, name) = digits.split_at_checked(2)?;
    let mut candidates = vec![PathBuf::from(format!("{DEBUG_FILES}/{folder}/{name}.debug"))];
    if let Ok(Some((link, _))) = file.gnu_debuglink() {
        candidates.push(path.with_file_name(&*String::from_utf8_lossy(link)));
    }
    for candidate in candidates {
        let separate = map(&candidate).and_then(parse_for_good);
        if let Some(separate) = separate.filter(|it| it.build_id() == Ok(Some(build_id))) {
            return Some((candidate, separate));
        }
    }
    None
}

/// The names stay in the mapped file, whose pages a node's ranks share.
fn parse_for_good(contents: Mmap) -> Option<object::File<'static>> {
    let contents: &'static Mmap = Box::leak(Box::new(contents));
    object::File::parse(&contents[..]).ok()
}

/// The contents of a program or a library.
pub(crate) fn map(path: &Path) -> Option<Mmap> {
    if !path.is_file() {
        return None;
    }
    // SAFETY: the loader maps it too, and so relies just as much on no one changing it in place.
    unsafe { Mmap::map(&File::open(path).ok()?) }.ok()
}
