//! A filter file, then its rules against its own last word.
#![no_main]

use profile_format::filter::{Filter, Subject};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let word = text.split_whitespace().next_back().unwrap_or_default();
    let subject = Subject::new(word).file(Some(word)).mangled(Some(word));
    let _ = match Filter::parse(bytes) {
        Ok(filter) => filter.judge(&subject).rule().map(ToString::to_string),
        Err(error) => Some(error.to_string()),
    };
});
