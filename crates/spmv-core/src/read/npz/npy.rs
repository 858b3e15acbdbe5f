//! NumPy's `.npy`: a Python dictionary that describes an array, and then its numbers.

use std::io::Read;

use super::zip::ZipMember;
use crate::error::{Error, Result};
use crate::read::arrays::{Array, Content, NumberKind, NumberType};
use crate::read::errors::{COMPLEX, quoted, unreadable};

pub(in crate::read) const NPY_MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a header of over 10,000 bytes.
const HEAD_BYTES: u64 = 1 << 14;

pub(super) struct Npy<'a> {
    pub(super) member: ZipMember<'a>,
    pub(super) shape: Vec<u64>,
    /// The first index runs fastest.
    pub(super) is_fortran_order: bool,
    /// Byte order, kind and size, such as `<f8`.
    type_name: String,
    /// Where the numbers start, and the bytes from there that were read with the header.
    offset: u64,
    first_bytes: Vec<u8>,
}

impl<'a> Npy<'a> {
    pub(super) fn open(member: ZipMember<'a>) -> Result<Self> {
        let mut head = Vec::new();
        let read = |reader: Box<_>| Read::take(reader, HEAD_BYTES).read_to_end(&mut head);
        member.starting_at(0).and_then(read).map_err(unreadable)?;
        Self::parse(member, &head).ok_or_else(|| Error::input("damaged: this is no NumPy array"))
    }

    fn parse(member: ZipMember<'a>, head: &[u8]) -> Option<Self> {
        let (length, rest) = match *head.strip_prefix(NPY_MAGIC)? {
            [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
            [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
            _ => return None,
        };
        let (dictionary, numbers) = rest.split_at_checked(length as usize)?;
        let dictionary = str::from_utf8(dictionary).ok()?.replace(' ', "");
        let after = |key: &str| Some(dictionary.split_once(key)?.1);
        let sizes = after("'shape':(")?.split_once(')')?.0.split_terminator(',');
        // Python 2 marks a long integer.
        let shape = sizes.map(|size| size.trim_end_matches('L').parse().ok());
        Some(Self {
            member,
            shape: shape.collect::<Option<_>>()?,
            is_fortran_order: after("'fortran_order':")?.starts_with("True"),
            type_name: after("'descr':'")?.split_once('\'')?.0.to_owned(),
            offset: (head.len() - numbers.len()) as u64,
            first_bytes: numbers.to_vec(),
        })
    }

    /// A short ASCII string, whether it is stored as bytes or as UTF-32.
    pub(super) fn text(&self) -> Vec<u8> {
        self.first_bytes.iter().copied().filter(|&byte| byte != 0).collect()
    }

    pub(super) fn integers(&self) -> Result<Array<'_>> {
        let array = self.reals()?;
        match array.number_type.kind {
            NumberKind::Float => Err(Error::input("an array of indices holds reals")),
            _ => Ok(array),
        }
    }

    pub(super) fn reals(&self) -> Result<Array<'_>> {
        let (kind, bytes) = match self.type_name.as_bytes() {
            [_, b'i', size @ (b'1' | b'2' | b'4' | b'8')] => (NumberKind::Signed, size),
            [_, b'u' | b'b', size @ (b'1' | b'2' | b'4' | b'8')] => (NumberKind::Unsigned, size),
            [_, b'f', size @ (b'4' | b'8')] => (NumberKind::Float, size),
            [_, b'c', ..] => return Err(Error::input(COMPLEX)),
            other => {
                return Err(Error::input(format!(
                    "the NumPy type {} is not supported; save A.astype(float)",
                    quoted(other)
                )));
            }
        };
        let is_big_endian = self.type_name.starts_with('>');
        let number_type = NumberType { kind, bytes: (bytes - b'0').into(), is_big_endian };
        let len = self.shape.iter().fold(1, |len: u64, &size| len.saturating_mul(size));
        let array = Array { content: &self.member, offset: self.offset, number_type, len };
        if array.end() != self.member.size {
            return Err(Error::input(format!("damaged: an array does not hold its {len} numbers")));
        }
        Ok(array)
    }
}
