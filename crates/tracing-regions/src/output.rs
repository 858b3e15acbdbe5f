//! A rank's files. A write that fails is counted, and the program goes on.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::profile::{Losses, Profile};
use profile_format::timeline::{Note, Writer};
use profile_format::{Document, Origin, filter};

use crate::clock::Reading;
use crate::recorder::Recorder;
use crate::tree::Track;
use crate::{Error, warn};

const BLOCK_WORDS: usize = 16 << 10;
const RESERVE_BYTES: usize = 64 << 10;

pub(crate) struct Output {
    recorder: &'static Recorder,
    folder: PathBuf,
    /// The fields of the profile that do not change.
    heading: Profile,
    /// Nothing after a write to it has failed: what follows a gap could not be read.
    timeline: Option<Writer>,
    /// How many regions, phases and locations the timeline has defined.
    defined: [usize; 3],
    /// Disk space that is given up for the profile once the timeline has taken all the rest.
    reserve: Option<File>,
    failed_writes: u64,
    unwritten_events: u64,
}

impl Output {
    pub(crate) fn open(
        recorder: &'static Recorder,
        folder: PathBuf,
        origin: Origin,
        visit_cost_s: f64,
    ) -> Self {
        let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let program = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut output = Self {
            recorder,
            folder,
            heading: Profile { origin, program, visit_cost_s, ..Profile::default() },
            timeline: None,
            defined: [0; 3],
            reserve: None,
            failed_writes: 0,
            unwritten_events: 0,
        };
        if let (Some(filter), 0) = (recorder.catalog.filter(), output.heading.origin.rank) {
            let copied = fs::write(output.folder.join(filter::COPY_NAME), filter.text());
            output.count("the filter's copy", copied);
        }
        if recorder.keeps_timeline {
            output.open_timeline();
        }
        output
    }

    fn open_timeline(&mut self) {
        let reserve = tempfile::tempfile_in(&self.folder).ok();
        self.reserve = reserve.filter(|mut file| file.write_all(&vec![1; RESERVE_BYTES]).is_ok());
        let writer = Writer::create(&self.folder, &self.heading.origin, &self.heading.program);
        self.timeline = self.count("the timeline", writer);
        self.note_reading(self.recorder.began);
    }

    /// Moves the threads' marks to the timeline.
    pub(crate) fn drain(&mut self) {
        if !self.recorder.keeps_timeline {
            return;
        }
        // The definitions are gathered after the marks are counted, so they cover all of these.
        let tracks = self.recorder.tracks().into_iter().zip(0..);
        let rings = tracks.filter_map(|(track, location)| Some((track.ring.as_ref()?, location)));
        let rings: Vec<_> =
            rings.map(|(ring, location)| (ring, location, ring.written())).collect();
        self.define();
        self.note_reading(self.recorder.clock.read());
        for offset in self.recorder.bell.take_offsets() {
            self.note(&Note::Offset(offset));
        }
        for (ring, location, end) in rings {
            ring.drain(end, BLOCK_WORDS, |words| {
                let values = words.iter().map(|word| word.load(Relaxed));
                if !self.append(|timeline| timeline.marks(location, values)) {
                    // Most events are one word, so this is a close upper bound.
                    self.unwritten_events += words.len() as u64;
                }
            });
        }
    }

    /// Saves all that there is so far, marked incomplete.
    pub(crate) fn save(&mut self, stopped: Option<String>) {
        let saved = self.save_as(false, stopped);
        self.count("the profile", saved);
    }

    pub(crate) fn finish(mut self, complete: bool, stopped: Option<String>) -> Result<(), Error> {
        let saved = self.save_as(complete, stopped);
        self.report();
        saved.map_err(|cause| Error::Results { path: self.folder, cause })
    }

    fn save_as(&mut self, complete: bool, stopped: Option<String>) -> io::Result<()> {
        self.drain();
        self.note(&Note::Lost(self.losses().events));
        if complete {
            self.note(&Note::End);
        }
        let profile = Profile { complete, stopped, ..self.snapshot() };
        let saved = profile.save(&self.folder).or_else(|error| {
            self.reserve.take().map(drop).ok_or(error).and_then(|()| profile.save(&self.folder))
        });
        saved.map(drop).map_err(io::Error::other)
    }

    fn snapshot(&self) -> Profile {
        let Recorder { clock, began, catalog, .. } = self.recorder;
        let tick_s = clock.read().tick_s_since(*began);
        let snapshot = |track: &Track| track.snapshot(clock.ticks(), tick_s);
        // As in `drain`, names come after what uses them.
        let locations = self.recorder.tracks().into_iter().map(snapshot).collect();
        Profile {
            elapsed_s: clock.read().seconds_since(*began),
            locations,
            regions: catalog.regions(0),
            phases: catalog.phases().collect(),
            filter: catalog.filter_use(),
            losses: self.losses(),
            ..self.heading.clone()
        }
    }

    fn losses(&self) -> Losses {
        let Losses { visits, events, .. } = self.recorder.losses();
        Losses { visits, events: events + self.unwritten_events, writes: self.failed_writes }
    }

    /// Every rank tells of its own losses. What holds for all ranks comes from rank 0.
    fn report(&self) {
        let (rank, Losses { visits, events, .. }) = (self.heading.origin.rank, self.losses());
        if rank == 0 {
            self.recorder.catalog.warnings().into_iter().for_each(warn);
        }
        if visits > 0 || events > 0 {
            warn(format!(
                "rank {rank} lost {visits} visits and {events} timeline events to a full buffer or \
                 disk; raise TRACE_MEMORY, or make a filter with `analyzer score`"
            ));
        }
        if let spans @ 1.. = self.recorder.lost_values.load(Relaxed) {
            warn(format!("rank {rank} had too many spans alive to keep the fields of {spans}"));
        }
    }

    fn define(&mut self) {
        let (catalog, [regions, phases, locations]) = (&self.recorder.catalog, self.defined);
        let location =
            |track: &Track| Note::Location { name: track.name.clone(), device: track.device };
        let new: [Vec<_>; 3] = [
            catalog.regions(regions).into_iter().map(Note::Region).collect(),
            catalog.phases().skip(phases).map(Note::Phase).collect(),
            self.recorder.tracks().into_iter().skip(locations).map(location).collect(),
        ];
        for (kind, notes) in new.iter().enumerate() {
            self.defined[kind] += notes.len();
            notes.iter().for_each(|note| self.note(note));
        }
    }

    fn note_reading(&mut self, Reading { ticks, ns }: Reading) {
        self.note(&Note::Reading { ticks, ns });
    }

    fn note(&mut self, note: &Note) {
        self.append(|timeline| timeline.note(note));
    }

    /// Returns whether it was written.
    fn append(&mut self, write: impl FnOnce(&mut Writer) -> io::Result<()>) -> bool {
        if let Some(mut timeline) = self.timeline.take() {
            let written = write(&mut timeline);
            self.timeline = self.count("the timeline", written).map(|()| timeline);
        }
        self.timeline.is_some()
    }

    fn count<T>(&mut self, what: &str, outcome: io::Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            self.failed_writes += 1;
            if self.failed_writes == 1 {
                let (rank, folder) = (self.heading.origin.rank, self.folder.display());
                warn(format!("rank {rank} cannot write {what} in {folder}: {error}"));
            }
        }
        outcome.ok()
    }
}
