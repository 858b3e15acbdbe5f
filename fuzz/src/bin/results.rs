//! Any file that the analyzer loads: a CUBE profile, a result of ours, or PSBLAS's printout.
#![no_main]
#![allow(dead_code, unused_imports, reason = "the rest of the analyzer is left out")]

#[path = "../../../crates/analyzer/src/load/mod.rs"]
mod load;

use haloscope_fuzz::saved;
use profile_format::timeline::Timeline;
use result_reader::display;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let kinds = ["study", "profile", "formats"];
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(30)]);
    let names = match kinds.iter().find(|kind| start.contains(*kind)) {
        Some(kind) => vec![format!("rank-00000.{kind}.json")],
        None => vec!["profile.cubex".into(), "run.out".into()],
    };
    for name in names {
        let Ok(results) = load::results(&saved(&name, bytes)) else { continue };
        for launch in &results.launches {
            launch.exchanges().repeated.iter().for_each(|exchange| drop(exchange.place()));
            for samples in launch.profiles.iter().flat_map(|profile| &profile.samples) {
                (0..samples.frames.len()).for_each(|place| samples.stack(place).for_each(drop));
            }
        }
    }
    if let Ok(timeline) = Timeline::open(&saved("timeline", bytes)) {
        timeline.events().into_iter().flatten().map_while(Result::ok).for_each(drop);
    }
});
