//! Samples as folded stacks: a line has the callers from the outermost, and the microseconds of all ranks.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use profile_format::profile::Profile;

use crate::display::printable;

pub(super) fn write(profiles: &[Profile], path: &Path) -> io::Result<()> {
    let mut stacks: BTreeMap<Vec<&str>, f64> = BTreeMap::new();
    for samples in profiles.iter().flat_map(|profile| &profile.samples) {
        for (place, frame) in
            samples.frames.iter().enumerate().filter(|(_, frame)| frame.own_s > 0.0)
        {
            let mut stack = Vec::from_iter(samples.stack(place));
            stack.reverse();
            *stacks.entry(stack).or_default() += f64::from(frame.own_s);
        }
    }
    let mut file = BufWriter::new(File::create(path)?);
    for (stack, time_s) in stacks {
        let names = Vec::from_iter(stack.iter().map(|name| printable(name).replace(';', ":")));
        writeln!(file, "{} {:.0}", names.join(";"), (1e6 * time_s).ceil())?;
    }
    file.flush()
}
