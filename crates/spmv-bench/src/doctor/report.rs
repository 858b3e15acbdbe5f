//! What the doctor prints.

use std::collections::{BTreeMap, BTreeSet};

use comfy_table::{Table, presets};
use profile_format::study::Status;
use serde::Serialize;

use super::finding::Finding;
use super::probe::{GpuPlace, RankPlace};
use crate::ranges;
use crate::terminal::labelled;

#[derive(Serialize)]
pub(super) struct Report {
    pub(super) mpi_library: String,
    pub(super) variables: BTreeMap<String, String>,
    /// How the probes were started.
    pub(super) launcher: String,
    pub(super) launch: Finding,
    /// Whether the GPUs that the ranks see can be opened. Nothing where they see none.
    pub(super) gpu: Option<Finding>,
    pub(super) ranks: Vec<RankPlace>,
    pub(super) warnings: Vec<String>,
    pub(super) backends: Vec<BackendFindings>,
}

#[derive(Serialize)]
pub(super) struct BackendFindings {
    pub(super) name: &'static str,
    #[serde(flatten)]
    pub(super) host: Finding,
    pub(super) staged: Option<Finding>,
    pub(super) device: Option<Finding>,
}

const BUFFERS: [&str; 3] = ["host buffers", "staged GPU buffers", "GPU buffers"];

impl BackendFindings {
    /// In the order of [`BUFFERS`].
    fn all(&self) -> [Option<&Finding>; 3] {
        [Some(&self.host), self.staged.as_ref(), self.device.as_ref()]
    }
}

impl Report {
    /// Every finding, with what it is about.
    fn findings(&self) -> Vec<(String, &Finding)> {
        let mut findings = vec![("the launch".to_owned(), &self.launch)];
        findings.extend(self.gpu.iter().map(|finding| ("the GPU".to_owned(), finding)));
        for backend in self.backends.iter().filter(|_| self.launch.status == Status::Ok) {
            let named =
                |(finding, buffers)| Some((format!("{} on {buffers}", backend.name), finding?));
            findings.extend(backend.all().into_iter().zip(BUFFERS).filter_map(named));
        }
        findings
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = String> {
        let findings = self.findings().into_iter();
        findings.filter(|(_, finding)| finding.status == Status::Failed).map(|(about, _)| about)
    }

    pub(super) fn text(&self) -> String {
        let mut heading =
            vec![labelled("MPI library", &self.mpi_library), labelled("probes", &self.launcher)];
        let variable = |(name, value)| labelled("variable", format_args!("{name}={value}"));
        heading.extend(self.variables.iter().map(variable));
        let no_gpu = self.ranks.iter().find_map(|place| place.no_gpu.as_ref());
        heading.extend(no_gpu.filter(|_| self.gpu.is_none()).map(|why| labelled("no GPU", why)));

        let mut parts = vec![heading.join("\n")];
        parts.extend((!self.ranks.is_empty()).then(|| self.placement()));
        parts.extend((self.launch.status == Status::Ok).then(|| self.statuses()));
        parts.extend(self.advice());
        parts.extend(self.warnings.iter().map(|warning| format!("Warning: {warning}")));
        parts.join("\n\n")
    }

    fn placement(&self) -> String {
        let row = |place: &RankPlace| {
            let gpu = place.gpu.as_ref().map(|gpu| {
                format!("{} of {} visible: {}, {}", gpu.ordinal, gpu.visible, gpu.name, gpu.id)
            });
            vec![
                place.rank.to_string(),
                place.host.clone(),
                ranges::format(&place.cpus),
                place.threads.to_string(),
                place.bound_by.clone(),
                gpu.unwrap_or("-".to_owned()),
            ]
        };
        table(&["rank", "host", "CPUs", "threads", "bound by", "GPU"], self.ranks.iter().map(row))
    }

    fn statuses(&self) -> String {
        let word = |finding: Option<&Finding>| match finding.map(|finding| finding.status) {
            None => "-",
            Some(Status::Ok) => "ok",
            Some(Status::Unsupported) => "unsupported",
            Some(Status::Failed) => "FAILED",
        };
        let row = |backend: &BackendFindings| {
            [backend.name].into_iter().chain(backend.all().map(word)).map(str::to_owned).collect()
        };
        table(&[&["backend"], &BUFFERS[..]].concat(), self.backends.iter().map(row))
    }

    /// One paragraph for all the probes that went wrong in the same way.
    fn advice(&self) -> Vec<String> {
        let mut troubles = BTreeMap::<_, Vec<_>>::new();
        for (about, finding) in self.findings() {
            if let Some(reason) = &finding.reason {
                troubles.entry((reason, &finding.remedy)).or_default().push(about);
            }
        }
        let paragraph = |((reason, remedy), about): ((_, &Option<String>), Vec<String>)| {
            let remedy = remedy.as_ref().map_or(String::new(), |it| format!("\n  Remedy: {it}"));
            format!("{}:\n  {reason}{remedy}", about.join(", "))
        };
        troubles.into_iter().map(paragraph).collect()
    }
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    Table::new().load_preset(presets::NOTHING).set_header(header).add_rows(rows).trim_fmt()
}

/// What is amiss with the placement of `ranks`, and with that of the probes.
pub(super) fn warnings(ranks: &[RankPlace], probed: &[RankPlace]) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut warn = |ranks: Vec<usize>, text| {
        warnings.extend((!ranks.is_empty()).then(|| format!("{} {text}.", ranges::ranks(&ranks))));
    };
    warn(sharers(ranks, |place| place.cpus.iter()), "overlap on CPUs; try --bind auto");
    let is_mig = ranks.iter().flat_map(|place| &place.gpu).any(GpuPlace::is_mig_instance);
    warn(
        sharers(ranks, |place| place.gpu.iter().map(|gpu| &gpu.id)),
        match is_mig {
            true => "share a MIG instance; name another in each rank's CUDA_VISIBLE_DEVICES",
            false => "share a GPU; run one rank a GPU, or pass --gpu-map",
        },
    );
    let crowded = ranks.iter().filter(|place| place.threads > place.cpus.len());
    warn(
        crowded.map(|place| place.rank).collect(),
        "would run more threads than CPUs; lower --threads or OMP_NUM_THREADS",
    );
    if !probed.is_empty() && probed.iter().all(|place| place.host == probed[0].host) {
        let remedy = "in a job on several nodes, pass --ranks-per-node 1";
        warnings
            .push(format!("the probes ran on one host and say nothing of a network; {remedy}."));
    }
    warnings
}

/// The ranks that hold something together with another rank of their host.
fn sharers<'a, Held: Iterator<Item: Ord>>(
    ranks: &'a [RankPlace],
    held: impl Fn(&'a RankPlace) -> Held,
) -> Vec<usize> {
    let (mut holders, mut sharers) = (BTreeMap::new(), BTreeSet::new());
    for place in ranks {
        for thing in held(place) {
            if let Some(other) = holders.insert((&place.host, thing), place.rank) {
                sharers.extend([other, place.rank]);
            }
        }
    }
    sharers.into_iter().collect()
}
