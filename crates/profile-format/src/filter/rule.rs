//! One pattern, and what it is matched against.

use std::ffi::{CStr, CString};
use std::fmt;

/// A region as a filter sees it.
#[derive(Clone, Debug)]
pub struct Subject {
    name: CString,
    file: Option<CString>,
    mangled: Option<CString>,
}

impl Subject {
    /// The region of this name. File rules pass it by until it has a [`file`](Self::file).
    pub fn new(name: &str) -> Self {
        Self { name: c_text(name), file: None, mangled: None }
    }

    /// Gives it a source file.
    pub fn file(self, path: Option<&str>) -> Self {
        Self { file: path.map(|path| c_text(&simplify(path))), ..self }
    }

    /// Gives it a name for `MANGLED` patterns, which otherwise read the plain one.
    pub fn mangled(self, name: Option<&str>) -> Self {
        Self { mangled: name.map(c_text), ..self }
    }
}

/// One pattern with its action. It displays as a filter would spell it.
#[derive(Clone, Debug)]
pub struct Rule {
    pub(super) pattern: CString,
    pub(super) reads: Reads,
    pub(super) excludes: bool,
    pub(super) optional: bool,
    pub(super) line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reads {
    Name,
    MangledName,
    File,
}

impl Rule {
    /// The pattern's line, from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Whether it is in a file block.
    pub fn is_for_files(&self) -> bool {
        self.reads == Reads::File
    }

    /// Whether its line ends in `# optional`, which says that it need not match anything.
    pub fn is_optional(&self) -> bool {
        self.optional
    }

    /// Whether its pattern matches `subject`, whatever other rules say.
    pub fn matches(&self, subject: &Subject) -> bool {
        let text = match self.reads {
            Reads::Name => Some(&subject.name),
            Reads::MangledName => subject.mangled.as_ref().or(Some(&subject.name)),
            Reads::File => subject.file.as_ref(),
        };
        text.is_some_and(|text| fnmatch(&self.pattern, text))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = if self.excludes { "EXCLUDE" } else { "INCLUDE" };
        let mangled = if self.reads == Reads::MangledName { " MANGLED" } else { "" };
        write!(f, "{action}{mangled} {}", self.pattern.to_string_lossy())
    }
}

/// The language is defined by the C library's matcher, corner cases and all.
fn fnmatch(pattern: &CStr, text: &CStr) -> bool {
    // SAFETY: both strings end in a zero and outlive the call.
    unsafe { libc::fnmatch(pattern.as_ptr(), text.as_ptr(), 0) == 0 }
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "")).unwrap_or_default()
}

/// Resolves `.`, `..` and `//` without asking the file system.
fn simplify(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") || !root.is_empty() => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    format!("{root}{}", parts.join("/"))
}
