//! Finds the matrix in a SuiteSparse archive, among the files packed beside it.

use std::io::{BufReader, Read};
use std::path::Path;

use super::errors::{quoted, unreadable};
use super::format::FileFormat;
use super::lines::Reader;
use super::listing::Body;
use super::market::MarketHeader;
use super::member::Member;
use super::source::Source;
use crate::error::{Error, Result};

/// The file at `path` or, if that is a tar archive, the matrix in it.
pub(super) fn open_matrix(path: &Path) -> Result<Source> {
    let source = Source::open(path)?;
    let (head, inflated) = source.inflated().map_err(unreadable)?;
    if head.get(257..262) != Some(b"ustar") {
        return Ok(source);
    }
    source.narrowed_to(find_matrix(inflated)?)
}

/// `NAME/NAME.mtx` or `NAME/NAME.rb`, or else the archive's only matrix, beside any right-hand
/// sides.
fn find_matrix(archive: Reader) -> Result<Member> {
    let (mut sparse, mut dense, mut archive) = (Vec::new(), Vec::new(), tar::Archive::new(archive));
    for file in archive.entries().map_err(unreadable)? {
        let mut file = file.map_err(unreadable)?;
        let mut head = Vec::new();
        file.by_ref().take(1024).read_to_end(&mut head).map_err(unreadable)?;
        let member = Member { offset: file.raw_file_position(), size: file.size() };
        let path = file.path().map_err(unreadable)?;
        if path.file_stem() == path.parent().and_then(Path::file_name)
            && path.extension().is_some_and(|extension| extension == "mtx" || extension == "rb")
        {
            return Ok(member);
        }
        let Ok(format @ (FileFormat::Market | FileFormat::HarwellBoeing | FileFormat::Binary)) =
            FileFormat::of(&head)
        else {
            continue;
        };
        let name = quoted(&file.path_bytes());
        let is_dense = format == FileFormat::Market
            && MarketHeader::parse(BufReader::new(head.chain(file))).is_ok_and(|header| {
                header.listing.body == Body::Array || header.listing.shape.cols == 1
            });
        let found = if is_dense { &mut dense } else { &mut sparse };
        if found.len() < 2 {
            found.push((name, member));
        }
    }
    let mut others = if sparse.is_empty() { dense } else { sparse };
    match (others.pop(), others.pop()) {
        (Some((_, only)), None) => Ok(only),
        (Some((second, _)), Some((first, _))) => Err(Error::input(format!(
            "the archive holds several matrices, such as {first} and {second}, and none is \
             NAME/NAME.mtx or NAME/NAME.rb; unpack it and give one of them"
        ))),
        _ => Err(Error::input("the archive holds no Matrix Market or Harwell-Boeing file")),
    }
}
