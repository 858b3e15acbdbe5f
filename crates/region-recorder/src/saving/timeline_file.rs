//! A rank's timeline on disk. It stops at the first write that fails, since what followed a gap
//! could not be read.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use profile_format::profile::Profile;
use profile_format::timeline::{Note, Writer};
use profile_format::warning::Cause;

use crate::saving::room::Room;
use crate::shared::location::LiveLocation;
use crate::shared::recorder::Recorder;
use crate::shared::sync::lock;
use crate::signal_safe::clock::Reading;

const BLOCK_WORDS: usize = 16 << 10;

pub(crate) struct TimelineFile {
    recorder: &'static Recorder,
    /// The error, once a write has failed.
    writer: io::Result<Writer>,
    /// The file, and the length of its header.
    created: Option<(PathBuf, u64)>,
    /// How many regions, phases and locations it has defined.
    defined: [usize; 3],
    /// Most events are one word, so this is a close upper bound on those that are missing.
    missing_words: u64,
    room: Room,
}

impl TimelineFile {
    pub(crate) fn create(recorder: &'static Recorder, folder: &Path, heading: &Profile) -> Self {
        let writer = Writer::create(folder, &heading.origin, &heading.program);
        let path = writer.as_ref().ok().map(Writer::path);
        let created = path.and_then(|path| Some((path.to_owned(), path.metadata().ok()?.len())));
        let room = Room::new(folder, heading.origin.ranks, recorder.most_timeline_bytes);
        let mut file = Self { recorder, writer, created, defined: [0; 3], missing_words: 0, room };
        file.note_reading(recorder.began);
        file
    }

    /// Moves the threads' marks to the file.
    pub(crate) fn drain(&mut self) {
        // The definitions are gathered after the marks are counted, so they cover all of these.
        let locations = self.recorder.locations().into_iter().zip(0..);
        let rings =
            locations.filter_map(|(location, number)| Some((location.ring.as_ref()?, number)));
        let rings = Vec::from_iter(rings.map(|(ring, number)| (ring, number, ring.written())));
        self.define();
        self.note_reading(self.recorder.clock.read());
        for (ring, location, end) in rings {
            ring.drain(end, BLOCK_WORDS, |words| {
                let values = words.iter().map(|word| word.load(Relaxed));
                let allowed = self.room.take(size_of_val(words) as u64);
                self.append(|writer| allowed.and_then(|()| writer.marks(location, values)));
                if self.writer.is_err() {
                    self.missing_words += words.len() as u64;
                }
            });
        }
    }

    pub(crate) fn note(&mut self, note: &Note) {
        self.append(|writer| writer.note(note));
    }

    pub(crate) fn error(&self) -> Option<&io::Error> {
        self.writer.as_ref().err()
    }

    /// What its having stopped has cost.
    pub(crate) fn loss(&self) -> Option<(Cause, u64)> {
        let error = self.error()?.to_string();
        Some((Cause::TimelineWrite { error }, self.missing_words.max(1)))
    }

    /// Stops because the disk is `full`, and cuts up to `bytes` off the end, but keeps an eighth of
    /// what there is. Returns whether there was anything to cut.
    pub(crate) fn give_back(&mut self, bytes: u64, full: io::ErrorKind) -> bool {
        let cut = |(path, header): &(PathBuf, u64)| {
            let file = File::options().write(true).open(path).ok()?;
            let length = file.metadata().ok()?.len();
            let kept = length.saturating_sub(bytes).max(length / 8).max(*header);
            file.set_len(kept).ok()?;
            length.checked_sub(kept).filter(|&cut| cut > 0)
        };
        let Some(cut) = self.created.as_ref().and_then(cut) else { return false };
        self.missing_words += cut.div_ceil(size_of::<u32>() as u64);
        self.append(|_| Err(full.into()));
        true
    }

    fn define(&mut self) {
        let (definitions, [regions, phases, locations]) =
            (&self.recorder.definitions, self.defined);
        let location =
            |it: &LiveLocation| Note::Location { name: it.name.clone(), device: it.device };
        let new: [Vec<_>; 3] = [
            definitions.regions(regions).into_iter().map(Note::Region).collect(),
            definitions.phases(phases).into_iter().map(Note::Phase).collect(),
            self.recorder.locations().into_iter().skip(locations).map(location).collect(),
        ];
        for (defined, notes) in self.defined.iter_mut().zip(&new) {
            *defined += notes.len();
        }
        let others = std::mem::take(&mut *lock(&self.recorder.notes));
        new.iter().flatten().chain(&others).for_each(|note| self.note(note));
    }

    fn note_reading(&mut self, Reading { ticks, ns }: Reading) {
        self.note(&Note::Reading { ticks, ns });
    }

    fn append(&mut self, write: impl FnOnce(&mut Writer) -> io::Result<()>) {
        if let Ok(Err(error)) = self.writer.as_mut().map(write) {
            self.writer = Err(error);
        }
    }
}
