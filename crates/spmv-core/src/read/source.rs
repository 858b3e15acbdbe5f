//! A file's bytes, out of whatever containers they came in.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;

use super::errors::{is_binary, unreadable};
use super::lines::Reader;
use super::member::Member;
use crate::error::{Error, Result};

/// Enough to tell every format by.
const HEAD_BYTES: u64 = 4096;
/// Deflate's best ratio.
pub(super) const MOST_INFLATION: u64 = 1032;
/// The text that a file may hold besides its entries, and the most that an entry may take. They
/// keep a small compressed file of endless comments from being read for hours.
const SPARE_BYTES: u64 = 64 << 20;
const BYTES_AN_ENTRY: u64 = 1 << 10;

/// A file that can be read more than once.
pub(super) struct Source {
    pub(super) path: PathBuf,
    /// Of the file on disk.
    pub(super) size: u64,
    /// The first bytes of the content.
    pub(super) head: Vec<u8>,
    /// The content is the file itself, so a rank can seek to its share.
    pub(super) is_plain: bool,
    /// How far into the file on disk the latest reader has come.
    consumed: Arc<AtomicU64>,
    /// How much of the content readers may take.
    allowance: Arc<AtomicU64>,
    /// Where the matrix lies in an archive.
    member: Option<Member>,
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(unreadable)?;
        if !metadata.is_file() {
            let what = if metadata.is_dir() { "a folder" } else { "a pipe or a device" };
            return Err(Error::input(format!("this is {what}, not a file that ranks can share")));
        }
        let source = Self {
            path: path.to_owned(),
            size: metadata.len(),
            head: Vec::new(),
            is_plain: false,
            consumed: Arc::default(),
            allowance: Arc::new(SPARE_BYTES.into()),
            member: None,
        };
        source.with_head()
    }

    /// One file of this archive.
    pub(super) fn narrowed_to(self, member: Member) -> Result<Self> {
        Self { member: Some(member), ..self }.with_head()
    }

    fn with_head(mut self) -> Result<Self> {
        self.head = self.content().and_then(peek).map_err(unreadable)?.0;
        self.is_plain = self.head == self.at(0).and_then(peek).map_err(unreadable)?.0;
        Ok(self)
    }

    /// The content from its start, with text as UTF-8 in lines that end in LF or CRLF.
    pub(super) fn content(&self) -> io::Result<Reader> {
        let (mut head, mut reader) = self.inflated()?;
        if let Some(member) = &self.member {
            (head, reader) = peek(buffered(member.within(reader)?))?;
        }
        reader = Box::new(Limited { reader, taken: 0, allowance: Arc::clone(&self.allowance) });
        // Passing UTF-8 by keeps its bytes where a rank that seeks expects them.
        let is_utf16 = matches!(head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        if is_utf16 {
            return Ok(buffered(DecodeReaderBytes::new(reader)));
        }
        let ends_lines_in_cr = head.contains(&b'\r') && !head.contains(&b'\n') && !is_binary(&head);
        Ok(if ends_lines_in_cr { buffered(CrToLf(reader)) } else { reader })
    }

    /// Lets readers go on past the header, which has declared so many entries and pointers.
    pub(super) fn expect_entries(&self, count: u64) {
        let bytes = count.saturating_mul(BYTES_AN_ENTRY).saturating_add(SPARE_BYTES);
        self.allowance.store(bytes, Ordering::Relaxed);
    }

    /// The content from `offset`, which only a plain file reaches without reading all before it.
    pub(super) fn content_from(&self, offset: u64) -> io::Result<Reader> {
        if self.is_plain {
            return self.at(offset.min(self.size));
        }
        let mut reader = self.content()?;
        skip(&mut reader, offset)?;
        Ok(reader)
    }

    /// The length of the content. A compressed file is inflated to learn it, and so is checked.
    pub(super) fn content_size(&self) -> io::Result<u64> {
        if self.is_plain { Ok(self.size) } else { skip(&mut self.content()?, u64::MAX) }
    }

    /// The file on disk from `offset`.
    pub(super) fn at(&self, offset: u64) -> io::Result<Reader> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        self.consumed.store(0, Ordering::Relaxed);
        Ok(buffered(Counted { file, consumed: Arc::clone(&self.consumed) }))
    }

    /// The bytes that the latest reader has taken from the disk.
    pub(super) fn consumed(&self) -> u64 {
        self.consumed.load(Ordering::Relaxed)
    }

    /// The most bytes that the content can have, whatever its header claims.
    pub(super) fn content_limit(&self) -> u64 {
        let by_size = self.size.saturating_mul(if self.is_plain { 1 } else { MOST_INFLATION });
        self.member.as_ref().map_or(by_size, |member| member.size.min(by_size))
    }

    /// The first bytes and all the bytes of the file, out of its compression only.
    pub(super) fn inflated(&self) -> io::Result<(Vec<u8>, Reader)> {
        let (mut head, mut reader) = peek(self.at(0)?)?;
        // A web server may compress a compressed file once more.
        for _ in 0..2 {
            if head.starts_with(&[0x1f, 0x8b]) {
                (head, reader) = peek(buffered(MultiGzDecoder::new(reader)))?;
            }
        }
        Ok((head, reader))
    }
}

/// Passes over `count` bytes, or as many as there are, and says how many that was.
pub(super) fn skip(reader: &mut (impl Read + ?Sized), count: u64) -> io::Result<u64> {
    io::copy(&mut reader.take(count), &mut io::sink())
}

fn buffered(reader: impl Read + Send + 'static) -> Reader {
    Box::new(BufReader::with_capacity(1 << 15, reader))
}

/// The first bytes, and a reader that still starts with them.
fn peek(mut reader: Reader) -> io::Result<(Vec<u8>, Reader)> {
    let mut head = Vec::new();
    reader.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

struct CrToLf(Reader);

impl Read for CrToLf {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}

struct Limited {
    reader: Reader,
    taken: u64,
    allowance: Arc<AtomicU64>,
}

impl Limited {
    fn check(&self) -> io::Result<()> {
        if self.taken <= self.allowance.load(Ordering::Relaxed) {
            return Ok(());
        }
        Err(io::Error::other("the text is over the limit of 64 MiB and 1 KiB for each entry"))
    }
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.check()?;
        self.reader.read(buffer).inspect(|&count| self.taken += count as u64)
    }
}

impl BufRead for Limited {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.check()?;
        self.reader.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.taken += count as u64;
        self.reader.consume(count);
    }
}

struct Counted {
    file: File,
    consumed: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.consumed.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
