//! Reads Matrix Market and Harwell-Boeing, the text files that declare their shape.

use std::rc::Rc;

use super::amgx_text::AmgxOptions;
use super::distribute::{admit, distribute};
use super::errors::{at_line, unreadable};
use super::harwell_boeing;
use super::lines::Lines;
use super::market::MarketHeader;
use super::share::Progress;
use super::source::Source;
use crate::comm::Comm;
use crate::error::Result;
use crate::matrix::Matrix;
use crate::matrix::entries::Batch;
use crate::matrix::partition::even_share;

pub(super) fn read_market(comm: Rc<Comm>, source: &Source, progress: Progress) -> Result<Matrix> {
    let MarketHeader { listing, amgx } =
        comm.agree(source.content().map_err(unreadable).and_then(MarketHeader::parse))?;
    let share = admit(&comm, listing.shape, source.content_limit() / listing.entry_bytes())?;
    source.expect_entries(listing.shape.stored);
    let readers = if source.is_plain { comm.size() as u64 } else { 1 };
    let tick = || progress((source.consumed() * readers).min(source.size), source.size);
    let amgx = amgx.filter(AmgxOptions::has_tail);
    let (mut batches, end) = listing.read(&comm, source, share, &tick)?;
    comm.agree(super::cut_off::expect_whole_last_value(source))?;
    if let Some(amgx) = amgx {
        batches.push(Batch::new(comm.agree(amgx.read_tail(source, end, listing.shape, share))?));
    }
    distribute(comm, listing.shape, batches, |_, culprit, cause| {
        listing.at_entry(source, |_, entry| entry == culprit, cause)
    })
}

pub(super) fn read_harwell_boeing(
    comm: Rc<Comm>,
    source: &Source,
    progress: Progress,
) -> Result<Matrix> {
    let open = || {
        let mut lines = Lines::new(source.content().map_err(unreadable)?);
        Ok((harwell_boeing::HbHeader::parse(&mut lines)?, lines))
    };
    let (header, mut lines) = comm.agree(open())?;
    admit(&comm, header.shape, source.content_limit())?;
    source.expect_entries(header.shape.stored.saturating_add(header.shape.cols));
    let own = even_share(header.shape.stored, comm.rank(), comm.size());
    let tick = || progress(source.consumed().min(source.size), source.size);
    let entries = comm.agree(header.scan(&mut lines, own.clone(), &tick))?;

    distribute(comm, header.shape, vec![Batch::new(entries)], |place, _, cause| {
        let line = open().and_then(|(_, mut lines)| header.line_of(&mut lines, own.start + place));
        line.map_or_else(|error| error, |line| at_line(line, cause))
    })
}
