//! The product with a block or with its transpose, from a converted copy or in place.

use super::estimate::Estimate;
use super::threads::Share;
use crate::csr::CsrView;
use crate::error::{Error, Result};
use crate::format::cpu::{CpuFormat, CpuMatrix, InPlaceMatrix, Structure, Survey};

/// How a block is to be multiplied.
#[derive(Clone, Copy, Debug)]
pub struct ProductOptions {
    /// Only `AUTO` may leave the values in place.
    pub format: CpuFormat,
    /// At most so many, and no more than the rank has cores.
    pub threads: usize,
    /// What the rank may use.
    pub share: Share,
    /// Multiply by the transpose of the block.
    pub is_transposed: bool,
}

enum Storage {
    Copy(CpuMatrix),
    InPlace(InPlaceMatrix),
}

/// A block that is ready to be multiplied.
pub struct LocalProduct {
    storage: Storage,
    options: ProductOptions,
}

impl ProductOptions {
    /// A copy of dense blocks is faster only if it is half the size, or shared out among threads.
    fn stays_in_place(&self, csr: &CsrView, survey: &Survey) -> bool {
        survey.structure == Structure::Nodes
            && (self.is_transposed || !survey.seems_symmetric)
            && self.format == CpuFormat::Auto
            && self.share.threads(self.threads) == 1
            && InPlaceMatrix::can_index(csr)
    }

    /// What converting the block should save and cost.
    pub fn estimate(&self, csr: &CsrView) -> Estimate {
        let survey = Survey::of(csr);
        if self.stays_in_place(csr, &survey) {
            return Estimate::IN_PLACE;
        }
        let copy = Estimate::of_copy(survey.structure, survey.seems_symmetric);
        if self.is_transposed { copy.with_transposition() } else { copy }
    }
}

impl LocalProduct {
    /// Converts or indexes the block.
    pub fn new(csr: &CsrView, mut options: ProductOptions) -> Result<Self> {
        if !csr.is_well_formed() {
            return Err(Error::unsupported("its columns are out of order"));
        }
        options.threads = options.share.threads(options.threads);
        let storage = match options.stays_in_place(csr, &Survey::of(csr)) {
            true => Storage::InPlace(InPlaceMatrix::new(csr)),
            false => Storage::Copy(as_multiplied(csr, options, |csr| convert(csr, options))?),
        };
        Ok(Self { storage, options })
    }

    /// Takes new values for the same pattern. After an error, products are wrong.
    pub fn update(&mut self, csr: &CsrView) -> Result<()> {
        let (Storage::Copy(copy), options) = (&mut self.storage, self.options) else {
            return Ok(());
        };
        as_multiplied(csr, options, |csr| {
            if !options.share.with_pool(options.threads, |pool| copy.refill(csr, pool))? {
                copy.clear();
                *copy = convert(csr, options)?;
            }
            Ok(())
        })
    }

    /// `y = Ax + βy`, where `values` are the block's own. The calling thread calls `poll` now and then.
    pub fn multiply(
        &self,
        values: &[f64],
        x: &[f64],
        beta: f64,
        y: &mut [f64],
        poll: &dyn Fn(),
    ) -> Result<()> {
        let ProductOptions { threads, share, is_transposed, .. } = self.options;
        match &self.storage {
            Storage::Copy(copy) => {
                share.with_pool(threads, |pool| copy.multiply(pool, (1.0, x, beta), y, poll))?
            }
            Storage::InPlace(index) => {
                index.multiply(values, is_transposed, (1.0, x, beta), y, poll)
            }
        }
        Ok(())
    }

    /// If so, new values need no [`update`](Self::update).
    pub fn reads_values_in_place(&self) -> bool {
        matches!(self.storage, Storage::InPlace(_))
    }

    /// The memory that this takes.
    pub fn bytes(&self) -> usize {
        match &self.storage {
            Storage::Copy(copy) => copy.bytes(),
            Storage::InPlace(index) => index.bytes(),
        }
    }

    /// The layout in a few words.
    pub fn describe(&self) -> String {
        match (&self.storage, self.options.threads) {
            (Storage::Copy(copy), 1) => copy.describe().to_owned(),
            (Storage::Copy(copy), threads) => format!("{} on {threads} threads", copy.describe()),
            (Storage::InPlace(index), _) => index.describe(),
        }
    }
}

/// Calls `work` with the block or, if that is what is multiplied, with its transpose.
fn as_multiplied<T>(
    csr: &CsrView,
    options: ProductOptions,
    work: impl FnOnce(&CsrView) -> Result<T>,
) -> Result<T> {
    if !options.is_transposed {
        return work(csr);
    }
    options.share.admit(12.0 * csr.entries() as f64)?;
    work(&csr.transposed(drop).view())
}

fn convert(csr: &CsrView, options: ProductOptions) -> Result<CpuMatrix> {
    options.share.admit(CpuMatrix::bytes_needed(csr, options.format)?)?;
    options.share.with_pool(options.threads, |pool| CpuMatrix::new(csr, options.format, pool))
}
