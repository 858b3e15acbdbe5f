//! The names that PSBLAS takes for formats.

use std::fmt::Display;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use spmv_core::{CpuFormat, GpuFormat};

/// The formats of one kind of device.
pub(crate) trait Format:
    Copy + Display + Send + Sync + FromStr<Err = spmv_core::Error> + 'static
{
    /// Other names that PSBLAS takes, each with the nearest format that we have.
    const STAND_INS: &[(&str, Self)];

    fn names() -> impl Iterator<Item = &'static str>;
}

impl Format for CpuFormat {
    const STAND_INS: &[(&str, Self)] = &[("CSC", Self::Csr), ("DIA", Self::Hdia)];

    fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|format| format.name())
    }
}

impl Format for GpuFormat {
    const STAND_INS: &[(&str, Self)] = &[
        ("CSR", Self::Csrg),
        ("ELL", Self::Elg),
        ("HLL", Self::Hlg),
        ("HYB", Self::Hybg),
        ("HDIA", Self::Hdiag),
        ("DIAG", Self::Hdiag),
    ];

    fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|format| format.name())
    }
}

/// A format as the user named it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Named<F> {
    pub(crate) format: F,
    stands_in_for: Option<&'static str>,
}

impl<F: Format> FromStr for Named<F> {
    type Err = spmv_core::Error;

    fn from_str(text: &str) -> spmv_core::Result<Self> {
        match F::STAND_INS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
            Some(&(name, format)) => Ok(Self { format, stands_in_for: Some(name) }),
            None => Ok(Self { format: text.parse()?, stands_in_for: None }),
        }
    }
}

impl<F: Format> Named<F> {
    /// Help and completions list our own names alone.
    pub(crate) fn parser() -> impl TypedValueParser<Value = Self> {
        let others = F::STAND_INS.iter().map(|&(name, _)| PossibleValue::new(name).hide(true));
        PossibleValuesParser::new(F::names().map(PossibleValue::new).chain(others))
            .try_map(|text| text.parse::<Self>())
    }

    /// What to tell a user who gets another format than the one named.
    pub(crate) fn warning(self) -> Option<String> {
        let format = self.format;
        self.stands_in_for
            .map(|name| format!("{format} stands in for {name}, and results say {format}"))
    }
}
