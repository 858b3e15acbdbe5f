//! The frame of a timeline file: its header and its blocks.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::document::Error;

pub(super) const EXTENSION: &str = "timeline";
pub(super) const MAGIC: &[u8; 18] = b"HALOSCOPE.TIMELINE";
pub(super) const LATEST_VERSION: u32 = 2;
/// In place of a block's location: the block holds a note.
pub(super) const NOTE: u32 = u32::MAX;

pub(super) fn malformed(cause: impl ToString) -> Error {
    Error::Malformed { kind: EXTENSION, cause: cause.to_string() }
}

pub(super) struct Block {
    pub(super) location: u32,
    pub(super) whole: bool,
}

/// Walks a file's blocks.
#[derive(Debug)]
pub(super) struct Blocks {
    file: BufReader<File>,
    in_block: u64,
    after_block: u64,
}

impl Blocks {
    /// Checks the header. It reads no further than `length`.
    pub(super) fn open(path: &Path, length: u64) -> Result<Self, Error> {
        let file = BufReader::new(File::open(path)?);
        let mut blocks = Self { file, in_block: length, after_block: 0 };
        if !MAGIC.starts_with(&blocks.read(MAGIC.len())?) {
            return Err(malformed("it begins with something else"));
        }
        let found = blocks.read(4)?.try_into().map(u32::from_le_bytes).or(Err(Error::CutOff))?;
        if found > LATEST_VERSION {
            return Err(Error::Newer { found, known: LATEST_VERSION });
        }
        Ok(Self { in_block: 0, after_block: blocks.in_block, ..blocks })
    }

    /// Skips what is left of this block and opens the next.
    pub(super) fn next(&mut self) -> io::Result<Option<Block>> {
        self.file.seek_relative(std::mem::take(&mut self.in_block) as i64)?;
        let Some(left) = self.after_block.checked_sub(8) else { return Ok(None) };
        let mut head = [[0; 4]; 2];
        self.file.read_exact(head.as_flattened_mut())?;
        let [location, length] = head.map(u32::from_le_bytes);
        self.in_block = left.min(length.into());
        self.after_block = left - self.in_block;
        Ok(Some(Block { location, whole: left >= length.into() }))
    }

    /// The block's next bytes, up to `limit`.
    pub(super) fn read(&mut self, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; limit.min(self.in_block as usize)];
        self.file.read_exact(&mut bytes)?;
        self.in_block -= bytes.len() as u64;
        Ok(bytes)
    }
}
