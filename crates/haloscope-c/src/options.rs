//! The options string, as `spmv-bench tune` prints it: `format=AUTO,threads=2,backend=SHARED`.

use std::ops::RangeInclusive;
use std::str::FromStr;

use spmv_core::{Backend, CpuFormat, GpuOptions, Window};

use crate::failure::{Code, Failure, Result};

const MOST_THREADS: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) device: Device,
    pub(crate) backend: Option<Backend>,
    pub(crate) window: Option<Window>,
    pub(crate) overlap: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Device {
    Cpu { format: CpuFormat, threads: usize },
    Cuda { options: GpuOptions, ordinal: Option<usize>, holds_vectors: bool },
}

impl Options {
    /// What all ranks must have chosen alike, or they would wait for each other in different calls.
    pub(crate) fn collective_part(&self) -> String {
        let gpu = match self.device {
            Device::Cpu { .. } => None,
            Device::Cuda { options, ordinal, .. } => Some((options, ordinal.is_some())),
        };
        format!("{:?}", (gpu, self.backend.unwrap_or_default(), self.window))
    }
}

impl FromStr for Options {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        let mut pairs = Pairs::split(text)?;
        let is_cuda = pairs.take("device", |value| either(value, "cpu", "cuda"))?;
        let threads = pairs.take("threads", |value| number(value, 1..=MOST_THREADS))?;
        let device = if is_cuda == Some(true) {
            let mut options = GpuOptions::default();
            options.format = pairs.take("format", named)?.unwrap_or_default();
            options.staging = pairs.take("staging", named)?.unwrap_or_default();
            options.force_direct = pairs.take("force_direct", truth)?.unwrap_or_default();
            let chunk_bytes = pairs.take("chunk_bytes", |value| number(value, 1..=usize::MAX))?;
            options.chunk_bytes = chunk_bytes.unwrap_or(options.chunk_bytes);
            let ordinal = pairs.take("gpu", |value| number(value, 0..=usize::MAX))?;
            let on_device = pairs.take("vectors", |value| either(value, "host", "device"))?;
            Device::Cuda { options, ordinal, holds_vectors: on_device.unwrap_or_default() }
        } else {
            let format = pairs.take("format", named)?.unwrap_or_default();
            Device::Cpu { format, threads: threads.unwrap_or(1) }
        };
        let options = Self {
            device,
            backend: pairs.take("backend", named)?,
            window: pairs.take("window", named)?,
            overlap: pairs.take("overlap", truth)?.unwrap_or(true),
        };
        match pairs.0.first() {
            None => Ok(options),
            Some((key, _)) => Err(Code::OPTIONS.because(format!(
                "{key:?} is no option here; there are device, format, threads, backend, window and \
                 overlap, and with device=cuda also gpu, vectors, staging, chunk_bytes and \
                 force_direct"
            ))),
        }
    }
}

/// The keys and values that have not been taken yet.
struct Pairs<'a>(Vec<(&'a str, &'a str)>);

/// A value, or what is wrong with its text.
type Parsed<T> = std::result::Result<T, String>;

impl<'a> Pairs<'a> {
    fn split(text: &'a str) -> Result<Self> {
        let words = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|w| !w.is_empty());
        let pair = |word: &'a str| {
            word.split_once('=').ok_or_else(|| {
                Code::OPTIONS.because(format!(
                    "the option {word:?} is not of the form key=value, as in format=AUTO,threads=2"
                ))
            })
        };
        words.map(pair).collect::<Result<_>>().map(Self)
    }

    /// The last value of `key`, so that a program can append to what its user gave.
    fn take<T>(&mut self, key: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<Option<T>> {
        let last = self.0.extract_if(.., |(given, _)| given.eq_ignore_ascii_case(key)).last();
        let refuse = |why| Code::OPTIONS.because(format!("in the option {key}, {why}"));
        last.map(|(_, value)| parse(value).map_err(refuse)).transpose()
    }
}

fn named<T: FromStr<Err = spmv_core::Error>>(value: &str) -> Parsed<T> {
    value.parse().map_err(|error: spmv_core::Error| error.to_string())
}

/// Whether `value` is the second of two words.
fn either(value: &str, first: &str, second: &str) -> Parsed<bool> {
    let place = [first, second].iter().position(|word| word.eq_ignore_ascii_case(value));
    place.map(|place| place == 1).ok_or(format!("'{value}' is neither {first} nor {second}"))
}

fn truth(value: &str) -> Parsed<bool> {
    either(value, "false", "true")
}

fn number(value: &str, allowed: RangeInclusive<usize>) -> Parsed<usize> {
    value.parse().ok().filter(|number| allowed.contains(number)).ok_or(match allowed.into_inner() {
        (least, usize::MAX) => format!("'{value}' is no whole number from {least} up"),
        (least, most) => format!("'{value}' is no whole number from {least} to {most}"),
    })
}

#[cfg(test)]
mod tests {
    use spmv_core::{GpuFormat, Staging};

    use super::*;

    #[test]
    fn separators_and_case_do_not_matter_and_the_last_value_counts() {
        for text in [
            "format=HLL,threads=2,backend=SHARED,overlap=false",
            " Backend=p2p  FORMAT=hll,\tthreads=2 , backend=shared overlap=FALSE\r\n",
        ] {
            let Options { device, backend, window, overlap } = text.parse().unwrap();
            assert!(matches!(device, Device::Cpu { format: CpuFormat::Hll, threads: 2 }));
            assert_eq!((backend, window, overlap), (Some(Backend::Shared), None, false));
        }
    }

    #[test]
    fn the_device_decides_what_a_format_means_wherever_it_stands() {
        let text = "format=HLG staging=pipelined chunk_bytes=64 device=cuda gpu=3 vectors=device";
        let Device::Cuda { options, ordinal: Some(3), holds_vectors: true } =
            text.parse::<Options>().unwrap().device
        else {
            panic!("{text} was misread");
        };
        assert_eq!((options.format, options.staging), (GpuFormat::Hlg, Staging::Pipelined));
        assert_eq!(options.chunk_bytes, 64);
    }

    #[test]
    fn a_refusal_names_the_option() {
        for (text, cause) in [
            ("format=HLG", "format, 'HLG' is none of AUTO"),
            ("threads=0", "threads, '0' is no whole number from 1 to 4096"),
            ("backend=", "backend, '' is none of P2P"),
            ("staging=host", "\"staging\" is no option here"),
            ("--cpu_fmt HLL", "\"--cpu_fmt\" is not of the form key=value"),
            ("device=tpu", "'tpu' is neither cpu nor cuda"),
        ] {
            let Failure { code, message } = text.parse::<Options>().unwrap_err();
            assert!(code == Code::OPTIONS && message.contains(cause), "{text}: {message}");
        }
    }
}
