//! Score-P's filter language. `docs/filters.md` describes it.
//!
//! ```
//! use profile_format::filter::{Filter, Subject};
//!
//! let filter = Filter::parse(b"SCOREP_REGION_NAMES_BEGIN\nEXCLUDE halo::*\nINCLUDE halo::wait")?;
//! assert!(filter.judge(&Subject::new("halo::pack")).is_excluded());
//! assert_eq!(filter.judge(&Subject::new("halo::wait")).rule().map(|rule| rule.line()), Some(3));
//! # Ok::<(), profile_format::filter::Error>(())
//! ```

mod parse;

use std::ffi::{CStr, CString};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The name of the filter's copy in a launch's folder.
pub const COPY_NAME: &str = "filter.filt";

const MAX_MIB: u64 = 64;

/// Why a filter could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is far larger than any filter.
    #[error("a filter may be {MAX_MIB} MiB at most")]
    TooLarge,
    /// The text breaks the language's rules.
    #[error("line {line}: {cause}")]
    Syntax {
        /// The line, from 1.
        line: u32,
        /// What is wrong there.
        cause: String,
    },
}

/// Decides which regions are recorded.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    text: Vec<u8>,
    rules: Vec<Rule>,
}

impl Filter {
    /// Reads a filter file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let mut text = Vec::new();
        if File::open(path)?.take((MAX_MIB << 20) + 1).read_to_end(&mut text)? as u64
            > MAX_MIB << 20
        {
            return Err(Error::TooLarge);
        }
        Self::parse(&text)
    }

    /// Reads the contents of a filter file.
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        Ok(Self { rules: parse::rules(text)?, text: text.to_owned() })
    }

    /// The contents as they were read.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// One rule a pattern, in the file's order.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The last match decides in the file list and in the region list, and either can exclude.
    pub fn judge(&self, subject: &Subject) -> Verdict<'_> {
        let last_match = |of_files: bool| {
            let list = self.rules.iter().filter(|rule| (rule.reads == Reads::File) == of_files);
            list.rev().find(|rule| rule.matches(subject))
        };
        let (file, region) = (last_match(true), last_match(false));
        Verdict(file.filter(|rule| rule.excludes).or(region).or(file))
    }
}

/// Whether a region is recorded, and why.
#[derive(Clone, Copy, Debug)]
pub struct Verdict<'a>(Option<&'a Rule>);

impl<'a> Verdict<'a> {
    /// Whether the region is left out.
    pub fn is_excluded(self) -> bool {
        self.0.is_some_and(|rule| rule.excludes)
    }

    /// The deciding rule. A region that matches none is kept.
    pub fn rule(self) -> Option<&'a Rule> {
        self.0
    }
}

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
    pattern: CString,
    reads: Reads,
    excludes: bool,
    optional: bool,
    line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reads {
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

/// The pattern that matches the region `name`, here and in Score-P. It matches nothing else, unless
/// the name has a character that the language cannot spell, which becomes `?`.
pub fn pattern_for(name: &str) -> String {
    let mut pattern = String::from(if parse::is_keyword(name) { "\\" } else { "" });
    for character in name.chars() {
        match character {
            // Escaped by another, a backslash would still escape the blank after it.
            '\\' => pattern.push_str(r"[\\]"),
            '*' | '?' | '[' | ']' | '#' | ' ' | '\t' => pattern.extend(['\\', character]),
            '\n' | '\r' => pattern.push('?'),
            _ => pattern.push(character),
        }
    }
    pattern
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
