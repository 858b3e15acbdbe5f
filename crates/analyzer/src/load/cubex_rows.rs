//! The data of one CUBE metric: a row of values for each entry of its index, plain or compressed.

use std::borrow::Cow;
use std::io::Read;

use anyhow::{Context, ensure};
use flate2::bufread::ZlibDecoder;

/// The most that one metric, or the anchor, may inflate to.
pub(super) const MAX_INFLATED_BYTES: usize = 1 << 30;

pub(super) fn check_inflated_size(bytes: usize) -> anyhow::Result<()> {
    let limit = MAX_INFLATED_BYTES >> 30;
    ensure!(bytes <= MAX_INFLATED_BYTES, "it inflates to more than the limit of {limit} GiB");
    Ok(())
}

/// A row that is empty holds only zeros.
pub(super) fn read(
    data: &[u8],
    rows: usize,
    row_bytes: usize,
    big_endian: bool,
) -> anyhow::Result<Vec<Cow<'_, [u8]>>> {
    if let Some(data) = data.strip_prefix(b"ZCUBEX.DATA") {
        check_inflated_size(rows.saturating_mul(row_bytes))?;
        return inflate(data, rows, row_bytes, big_endian)
            .context("its compressed data is damaged");
    }
    let data = data.strip_prefix(b"CUBEX.DATA").context("its data has no header")?;
    ensure!(data.len() / row_bytes >= rows, "its data is cut off");
    Ok(data.chunks_exact(row_bytes).take(rows).map(Cow::Borrowed).collect())
}

/// The data is a count, a table of that many entries, and a zlib stream for each. An entry is where
/// its row belongs once inflated, where its stream begins after the table, and the stream's length.
fn inflate(
    data: &[u8],
    rows: usize,
    row_bytes: usize,
    big_endian: bool,
) -> Option<Vec<Cow<'static, [u8]>>> {
    let decode = if big_endian { u64::from_be_bytes } else { u64::from_le_bytes };
    let number = |bytes: [u8; 8]| usize::try_from(decode(bytes)).unwrap_or(usize::MAX);
    let (&count, rest) = data.split_first_chunk()?;
    let (table, streams) = rest.split_at_checked(number(count).checked_mul(24)?)?;
    let entries = table.as_chunks::<8>().0.as_chunks::<3>().0;
    // Streams do not overlap, so that the work is bounded by the file's size.
    let mut unread = streams.len();
    let mut inflated = vec![Cow::default(); rows];
    for [place, offset, length] in entries.iter().map(|entry| entry.map(number)) {
        if length > 0 {
            unread = unread.checked_sub(length)?;
            let stream = ZlibDecoder::new(streams.get(offset..)?.get(..length)?);
            let mut row = Vec::with_capacity(row_bytes);
            stream.take(row_bytes as u64 + 1).read_to_end(&mut row).ok()?;
            let slot = inflated.get_mut(place / row_bytes)?;
            let fits =
                row.len() == row_bytes && place % row_bytes == 0 && slot == &Cow::<[u8]>::default();
            *slot = fits.then_some(Cow::Owned(row))?;
        }
    }
    (entries.len() >= rows).then_some(inflated)
}
