//! Score-P's filter language. `docs/score-p.md` describes it.
//!
//! ```
//! use profile_format::filter::{Filter, Subject};
//!
//! let filter = Filter::parse(b"SCOREP_REGION_NAMES_BEGIN\nEXCLUDE halo::*\nINCLUDE halo::wait")?;
//! assert!(filter.judge(&Subject::new("halo::pack")).is_excluded());
//! assert_eq!(filter.judge(&Subject::new("halo::wait")).rule().map(|rule| rule.line()), Some(3));
//! # Ok::<(), profile_format::filter::Error>(())
//! ```

mod error;
mod parse;
mod rule;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use error::Error;
use error::MAX_MIB;
pub use parse::pattern_for;
use rule::Reads;
pub use rule::{Rule, Subject};

/// The name of the filter's copy in a launch's folder.
pub const COPY_NAME: &str = "filter.filt";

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
