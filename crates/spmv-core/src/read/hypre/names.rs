//! Finds the pieces `NAME.00000`, `NAME.00001` and on, given any of them.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::read::errors::{in_file, unreadable};

/// The first piece if `path` is the name that hypre was given, and else `path`.
pub(in crate::read) fn piece_or_file(path: &Path) -> PathBuf {
    let first = path.with_added_extension("00000");
    if !path.exists() && first.exists() { first } else { path.to_owned() }
}

pub(super) struct PieceNames<'a> {
    given: &'a Path,
    /// What comes before and after a piece's number. A file without one is the only piece.
    around: Option<(&'a str, &'a str)>,
}

impl<'a> PieceNames<'a> {
    pub(super) fn of(given: &'a Path) -> Self {
        let around = given.file_name().and_then(|name| name.to_str()).and_then(|name| {
            let stem = name.strip_suffix(".gz").unwrap_or(name);
            let (_, number) = stem.rsplit_once('.')?;
            let is_number = number.len() == 5 && number.bytes().all(|byte| byte.is_ascii_digit());
            is_number.then(|| (&stem[..stem.len() - 5], &name[stem.len()..]))
        });
        Self { given, around }
    }

    pub(super) fn name(&self, piece: usize) -> String {
        match self.around {
            Some((before, after)) => format!("{before}{piece:05}{after}"),
            None => self.given.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        }
    }

    pub(super) fn path(&self, piece: usize) -> PathBuf {
        self.around.map_or(self.given.to_owned(), |_| self.given.with_file_name(self.name(piece)))
    }

    /// The error, said of a piece. The given one is named in every error anyway.
    pub(super) fn blame(&self, piece: usize, error: Error) -> Error {
        if self.path(piece) == self.given { error } else { in_file(self.name(piece), &error) }
    }

    /// How many pieces there are, if none is missing before the last.
    pub(super) fn count(&self) -> Result<usize> {
        let Some((before, after)) = self.around else { return Ok(1) };
        let number = |name: &str| {
            let piece = name.strip_prefix(before)?.strip_suffix(after)?.parse().ok()?;
            (name == self.name(piece)).then_some(piece)
        };
        let mut pieces = Vec::new();
        for file in self.given.with_file_name(".").read_dir().map_err(unreadable)? {
            pieces.extend(file.map_err(unreadable)?.file_name().to_str().and_then(number));
        }
        pieces.sort_unstable();
        match (0..).zip(&pieces).find(|&(expected, &found)| expected != found) {
            Some((missing, &found)) => Err(Error::input(format!(
                "the piece {} is missing, though {} is there",
                self.name(missing),
                self.name(found)
            ))),
            None => Ok(pieces.len().max(1)),
        }
    }
}
