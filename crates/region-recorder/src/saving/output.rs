//! A rank's files. A write that fails is counted, and the program goes on. On a full disk the
//! profile comes first.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use profile_format::Ending;
use profile_format::profile::{Losses, Profile};
use profile_format::timeline::Note;
use profile_format::warning::{Cause, Warning};
use profile_format::{Document, Origin, filter};

use crate::saving::late;
use crate::saving::snapshot;
use crate::saving::timeline_file::TimelineFile;
use crate::shared::error::Error;
use crate::shared::location::PATH_BYTES;
use crate::shared::recorder::Recorder;
use crate::shared::sync::lock;
use crate::shared::warnings;

/// Disk space that is held for the profile, in case something else takes all the rest.
const RESERVE_BYTES: usize = 64 << 10;
/// What a timeline that has filled the disk gives back for the program's own files.
const ROOM_FOR_OTHERS: u64 = 1 << 20;

pub(crate) struct Output {
    recorder: &'static Recorder,
    profile_path: PathBuf,
    /// The fields of the profile that do not change.
    heading: Profile,
    timeline: Option<TimelineFile>,
    reserve: Option<File>,
    printed: Vec<Cause>,
}

impl Output {
    pub(crate) fn open(
        recorder: &'static Recorder,
        profile_path: PathBuf,
        origin: Origin,
        visit_cost_s: f64,
    ) -> Self {
        let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let program = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let heading = Profile { origin, program, visit_cost_s, ..Profile::default() };
        let mut output = Self {
            recorder,
            profile_path,
            heading,
            timeline: None,
            reserve: None,
            printed: Vec::new(),
        };
        if let (Some(filter), 0) = (recorder.definitions.filter(), output.heading.origin.rank)
            && let Err(error) = fs::write(output.folder().join(filter::COPY_NAME), filter.text())
        {
            output.note_failure("the filter's copy", &error);
        }
        let reserve = tempfile::tempfile_in(output.folder()).ok();
        output.reserve = reserve.filter(|mut file| file.write_all(&vec![1; RESERVE_BYTES]).is_ok());
        if recorder.scope.timeline {
            output.timeline =
                Some(TimelineFile::create(recorder, output.folder(), &output.heading));
        }
        output
    }

    pub(crate) fn ranks(&self) -> u32 {
        self.heading.origin.ranks
    }

    /// Moves the threads' marks to the timeline.
    pub(crate) fn drain(&mut self) {
        let Some(timeline) = &mut self.timeline else { return };
        let was_running = timeline.error().is_none();
        timeline.drain();
        if let Some(full) = timeline.error().and_then(as_full).filter(|_| was_running) {
            self.make_room(full);
        }
    }

    /// Saves all that there is so far, marked incomplete. The next save is due after `period`.
    pub(crate) fn save(&mut self, ending: Ending, period: Duration) {
        let is_exit = matches!(ending, Ending::Exit { .. });
        if let Err(error) = self.save_as(ending, period) {
            self.note_failure("the profile", &error);
        }
        if is_exit {
            self.print_warnings();
        }
    }

    pub(crate) fn finish(mut self, ending: Ending) -> Result<(), Error> {
        let saved = self.save_as(ending, Duration::ZERO);
        self.print_warnings();
        saved.map_err(|cause| Error::Results { path: self.folder().to_owned(), cause })
    }

    fn save_as(&mut self, ending: Ending, period: Duration) -> io::Result<()> {
        let is_urgent = !matches!(ending, Ending::Running | Ending::Finished);
        let mut profile = snapshot::take(self.recorder, &self.heading, is_urgent);
        profile.complete = ending == Ending::Finished;
        profile.stopped = ending.stopped().map(str::to_owned);
        (profile.ending, profile.save_period_s) = (ending, period.as_secs_f64());

        self.drain();
        let lost_events = losses(&self.warnings()).events;
        if let Some(timeline) = &mut self.timeline {
            timeline.note(&Note::Lost(lost_events));
            if profile.complete {
                timeline.note(&Note::End);
            }
        }
        late::exclusively(|late| {
            loop {
                // Making room costs the timeline events, so the warnings are gathered for each try.
                profile.warnings = [&self.warnings()[..], &late].concat();
                profile.losses = losses(&profile.warnings);
                let Err(error) = profile.save(self.folder()) else { return Ok(()) };
                if !self.make_room(as_full(&error).ok_or(error)?) {
                    return overwrite(&self.profile_path, &profile.to_json()?);
                }
            }
        })
    }

    /// Gives up the reserve and the timeline's end. Returns whether that has freed anything.
    fn make_room(&mut self, full: ErrorKind) -> bool {
        let paths: usize = self.recorder.locations().iter().map(|it| lock(&it.nodes).len()).sum();
        let bytes = ROOM_FOR_OTHERS + (paths * PATH_BYTES) as u64;
        let had_reserve = self.reserve.take().is_some();
        self.timeline.as_mut().is_some_and(|timeline| timeline.give_back(bytes, full))
            || had_reserve
    }

    fn warnings(&self) -> Vec<Warning> {
        let locations = self.recorder.locations();
        let visits = locations.iter().map(|location| (Cause::Memory, location.lost_visits.get()));
        let rings = locations.iter().filter_map(|location| location.ring.as_ref());
        let events = rings.map(|ring| (Cause::TimelineBuffer, ring.lost_events.get()));
        let timeline = self.timeline.as_ref().and_then(TimelineFile::loss);
        let filter =
            (self.heading.origin.rank == 0).then(|| self.recorder.definitions.filter_use());
        let unmatched = filter.flatten().map(|filter| {
            let cause = Cause::UnmatchedPatterns {
                path: filter.path,
                first: filter.unmatched,
                lacks_hooks: filter.lacks_hooks,
            };
            (cause, filter.unmatched_count.into())
        });
        self.recorder.warnings.with(visits.chain(events).chain(timeline).chain(unmatched))
    }

    /// It is printed at once, because it may never be stored.
    fn note_failure(&mut self, what: &str, error: &io::Error) {
        let cause = Cause::Write { what: what.to_owned(), error: error.to_string() };
        self.recorder.warnings.add(cause.clone(), 1);
        self.print(Warning { cause, count: 1 });
    }

    fn print_warnings(&mut self) {
        self.warnings().into_iter().for_each(|warning| self.print(warning));
    }

    fn print(&mut self, warning: Warning) {
        if !self.printed.contains(&warning.cause) {
            warnings::print(self.recorder.adapter, self.heading.origin.rank, &warning);
            self.printed.push(warning.cause);
        }
    }

    fn folder(&self) -> &Path {
        self.profile_path.parent().unwrap_or(&self.profile_path)
    }
}

fn losses(warnings: &[Warning]) -> Losses {
    let count = |count: fn(&Warning) -> Option<u64>| warnings.iter().filter_map(count).sum();
    Losses {
        visits: count(|it| it.cause.counts_visits().then_some(it.count)),
        events: count(|it| it.cause.counts_events().then_some(it.count)),
        writes: count(|it| match it.cause {
            Cause::Write { .. } => Some(it.count),
            Cause::TimelineWrite { .. } => Some(1),
            _ => None,
        }),
    }
}

fn as_full(error: &io::Error) -> Option<ErrorKind> {
    Some(error.kind())
        .filter(|kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}

/// The last resort, where the disk has no room for two profiles. The old one first grows by
/// blanks, which leave it valid, so it is not touched unless the new one fits.
fn overwrite(path: &Path, json: &[u8]) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    let length = file.metadata()?.len();
    let blanks = vec![b' '; json.len().saturating_sub(length as usize)];
    file.write_all_at(&blanks, length).inspect_err(|_| drop(file.set_len(length)))?;
    file.write_all_at(json, 0)?;
    file.set_len(json.len() as u64)
}
