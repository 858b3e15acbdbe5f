//! Appending to a timeline.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::blocks::{EXTENSION, LATEST_VERSION, MAGIC, NOTE};
use super::note::Note;
use crate::document::Origin;

/// Appends blocks to a timeline. A write that fails leaves the file as it was, and can be retried.
#[derive(Debug)]
pub struct Writer {
    file: File,
    path: PathBuf,
    length: u64,
    block: Vec<u8>,
}

impl Writer {
    /// Begins the timeline of `origin`'s rank in `folder`. It never replaces one.
    pub fn create(folder: &Path, origin: &Origin, program: &str) -> io::Result<Self> {
        let path = folder.join(format!("rank-{:05}.{EXTENSION}", origin.rank));
        let block = [MAGIC.as_slice(), &LATEST_VERSION.to_le_bytes()].concat();
        let mut writer = Self { file: File::create_new(&path)?, path, length: 0, block };
        writer.commit()?;
        writer.note(&Note::Start { origin: origin.clone(), program: program.to_owned() })?;
        Ok(writer)
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Appends a note.
    pub fn note(&mut self, note: &Note) -> io::Result<()> {
        self.append(NOTE, |block| Ok(serde_json::to_writer(block, note)?))
    }

    /// Appends the next words from `location`'s [`Encoder`](super::Encoder). They may end within
    /// a mark.
    pub fn marks(&mut self, location: u32, words: impl IntoIterator<Item = u32>) -> io::Result<()> {
        self.append(location, |block| {
            block.extend(words.into_iter().flat_map(u32::to_le_bytes));
            Ok(())
        })
    }

    fn append(
        &mut self,
        location: u32,
        fill: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.block.clear();
        self.block.extend([location, 0].into_iter().flat_map(u32::to_le_bytes));
        fill(&mut self.block)?;
        let length = u32::try_from(self.block.len() - 8).map_err(io::Error::other)?;
        self.block[4..8].copy_from_slice(&length.to_le_bytes());
        self.commit()
    }

    fn commit(&mut self) -> io::Result<()> {
        if let Err(error) = self.file.write_all_at(&self.block, self.length) {
            // Should this fail too, the file reads as one that was cut off.
            let _ = self.file.set_len(self.length);
            return Err(error);
        }
        self.length += self.block.len() as u64;
        Ok(())
    }
}
