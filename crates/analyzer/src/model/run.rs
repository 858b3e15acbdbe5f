//! A run: one configuration at one rank count, over all its launches.

use super::SampledRun;
use std::path::{Path, PathBuf};

use profile_format::study::Configuration;

use super::mpi::MpiProfile;
use super::profile::{MergedProfile, RankTime};
use super::replay::RecordedExchange;
use super::study::BackendStudy;
use super::timeline::MergedTimeline;
use super::traffic::Traffic;
use crate::load::PrintedConfiguration;

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) subject: Subject,
    pub(crate) ranks: Option<u32>,
    pub(crate) launches: Vec<String>,
    /// Whether no measurement is missing.
    pub(crate) complete: bool,
    /// Whether its GPU was the test double.
    pub(crate) emulated: bool,
    pub(crate) study: Option<BackendStudy>,
    pub(crate) profile: Option<MergedProfile>,
    /// For a program that ran under `mpi-record`.
    pub(crate) mpi: Option<MpiProfile>,
    pub(crate) sampled: Option<SampledRun>,
    pub(crate) timeline: MergedTimeline,
    pub(crate) traffic: Vec<Traffic>,
}

/// What was run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Subject {
    Study(Configuration),
    /// `job` is the folder that holds one printout for each rank count.
    Psblas {
        job: PathBuf,
        configuration: PrintedConfiguration,
    },
    /// Any other program that Haloscope recorded, by name.
    Program(String),
    /// A Score-P profile on its own.
    ScoreP(PathBuf),
}

/// Equal for runs that differ only in their ranks and threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Series<'a> {
    subject: SeriesSubject<'a>,
    emulated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum SeriesSubject<'a> {
    Study {
        matrix: &'a str,
        checksum: &'a str,
        partition: &'a str,
        device: &'a str,
        format: &'a str,
        overlap: bool,
        staging: Option<&'a str>,
        window: &'a str,
    },
    Psblas(&'a PrintedConfiguration, &'a Path),
    Program(&'a str),
    ScoreP(&'a Path),
}

impl Run {
    pub(crate) fn series(&self) -> Series<'_> {
        let subject = match &self.subject {
            Subject::Study(configuration) => SeriesSubject::Study {
                matrix: &configuration.matrix.name,
                checksum: &configuration.matrix.checksum,
                partition: &configuration.partition,
                device: &configuration.device,
                format: &configuration.format,
                overlap: configuration.overlap,
                staging: configuration.staging.as_deref(),
                window: &configuration.window,
            },
            Subject::Psblas { job, configuration } => SeriesSubject::Psblas(configuration, job),
            Subject::Program(name) => SeriesSubject::Program(name),
            Subject::ScoreP(path) => SeriesSubject::ScoreP(path),
        };
        Series { subject, emulated: self.emulated }
    }

    /// The configuration, if this is a run of our benchmark.
    pub(crate) fn configuration(&self) -> Option<&Configuration> {
        if let Subject::Study(configuration) = &self.subject { Some(configuration) } else { None }
    }

    pub(crate) fn replay(&self) -> Option<&RecordedExchange> {
        self.study.as_ref()?.replay.as_ref()
    }

    pub(crate) fn is_screening(&self) -> bool {
        self.study.as_ref().is_some_and(|study| study.is_screening)
    }

    pub(crate) fn threads(&self) -> Option<u32> {
        self.configuration().map(|configuration| configuration.threads)
    }

    pub(crate) fn device(&self) -> Option<&str> {
        match &self.subject {
            Subject::Study(configuration) => Some(&configuration.device),
            Subject::Psblas { configuration, .. } => configuration.device(),
            _ => None,
        }
    }

    pub(crate) fn format(&self) -> Option<&str> {
        match &self.subject {
            Subject::Study(configuration) => Some(&configuration.format),
            Subject::Psblas { configuration, .. } => configuration.format(),
            _ => None,
        }
    }

    /// The rounds that were finished, over all launches.
    pub(crate) fn rounds(&self) -> usize {
        self.study
            .as_ref()
            .map_or(0, |study| study.timings.rounds().chain(study.set_aside.rounds()).count())
    }

    /// Each rank's own work, the slowest rank first. A replay repeats too little of it to tell.
    pub(crate) fn rank_times(&self) -> &[RankTime] {
        if self.replay().is_some() {
            return &[];
        }
        let of_study = self.study.as_ref().map(|study| &study.rank_times);
        let of_profile = self.profile.as_ref().map(|profile| &profile.rank_times);
        of_study.filter(|times| !times.is_empty()).or(of_profile).map_or(&[], Vec::as_slice)
    }

    /// A list of the profile, which is empty if there is none.
    pub(crate) fn profiled<Item>(&self, list: fn(&MergedProfile) -> &Vec<Item>) -> &[Item] {
        self.profile.as_ref().map_or(&[], |profile| list(profile))
    }
}
