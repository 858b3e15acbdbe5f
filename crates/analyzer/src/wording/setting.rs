//! What a run was measured on, as facts in words.

use std::collections::BTreeSet;

use profile_format::study::Configuration;
use serde::{Serialize, Serializer};

use crate::display::{bytes, count, list, whole};
use crate::model::{BackendStudy, Run, Subject, Traffic};

/// In the order that they are shown.
#[derive(Debug)]
pub(crate) struct Setting(pub(crate) Vec<Fact>);

#[derive(Debug)]
pub(crate) struct Fact {
    pub(crate) key: &'static str,
    pub(crate) value: String,
    /// Whether it differs between any two runs, so that a difference says nothing.
    pub(crate) is_incidental: bool,
}

fn fact(key: &'static str, value: impl Into<String>) -> Fact {
    Fact { key, value: value.into(), is_incidental: false }
}

fn incidental(key: &'static str, value: impl Into<String>) -> Fact {
    Fact { is_incidental: true, ..fact(key, value) }
}

impl Setting {
    pub(crate) fn of(run: &Run) -> Self {
        let mut facts = match (&run.subject, &run.study) {
            (Subject::Study(configuration), Some(study)) => {
                of_study(configuration, study, &run.traffic)
            }
            (Subject::Program(_), _) => run
                .mpi
                .iter()
                .flat_map(|mpi| {
                    [
                        fact("mpi_library", list(&mpi.libraries)),
                        fact("traffic", volume(&run.traffic)),
                    ]
                })
                .collect(),
            _ => vec![incidental("file", &run.launches[0])],
        };
        if let Some(recorded) = run.replay() {
            facts.retain(|fact| !["matrix", "partition", "format", "layout"].contains(&fact.key));
            let exchange =
                format!("{} of {}, at {}", recorded.number, recorded.exchanges, recorded.place);
            let recording = format!("{}, launch {}", recorded.program, recorded.launch);
            facts.splice(..0, [fact("recording", recording), fact("exchange", exchange)]);
        }
        if let Some(profile) = &run.profile {
            facts
                .extend(run.configuration().is_none().then(|| fact("hosts", list(&profile.hosts))));
            facts.push(fact("filter", list(&profile.filters)));
        }
        facts.retain(|fact| !fact.value.is_empty());
        Self(facts)
    }
}

impl Serialize for Setting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|fact| (fact.key, &fact.value)))
    }
}

fn distinct(values: impl Iterator<Item = impl AsRef<str> + Ord>) -> String {
    list(BTreeSet::from_iter(values))
}

fn volume(traffic: &[Traffic]) -> String {
    let messages = traffic.iter().map(|pair| pair.messages).fold(0, u64::saturating_add);
    let size = bytes(traffic.iter().map(|pair| pair.bytes as f64).sum());
    format!("{size} in {}", count(messages, "message"))
}

fn of_study(configuration: &Configuration, study: &BackendStudy, traffic: &[Traffic]) -> Vec<Fact> {
    let matrix = &configuration.matrix;
    let [rows, cols, entries] = [matrix.rows, matrix.cols, matrix.entries].map(|n| whole(n as f64));
    let layout = study.layout.as_ref().map(|(rank, layout)| format!("on rank {rank}, {layout}"));
    let places = || study.setups.iter().flat_map(|setup| &setup.places);
    let software = || study.setups.iter().map(|setup| &setup.environment);
    let schedules = || study.schedules.iter();
    let environment =
        study.fullest_setup().map(|setup| setup.environment.clone()).unwrap_or_default();
    let variables = environment.variables.iter().map(|(name, value)| format!("{name}={value}"));
    vec![
        fact("matrix", format!("{}, {rows} x {cols}, {entries} entries", matrix.name)),
        fact("checksum", &matrix.checksum),
        fact("partition", &configuration.partition),
        fact("halo", volume(traffic)),
        fact("format", &configuration.format),
        fact("layout", layout.unwrap_or_default()),
        fact("overlap", if configuration.overlap { "yes" } else { "no" }),
        fact("staging", configuration.staging.clone().unwrap_or_default()),
        fact("window", &configuration.window),
        fact("threads", configuration.threads.to_string()),
        fact("hosts", distinct(places().map(|place| &place.host))),
        fact("gpus", distinct(places().filter_map(|it| Some(&it.placement.gpu.as_ref()?.name)))),
        fact("mpi_library", distinct(software().map(|used| &used.mpi_library))),
        fact(
            "version",
            distinct(software().map(|it| format!("{} ({})", it.version, it.build_profile))),
        ),
        incidental(
            "products_a_block",
            distinct(schedules().map(|it| it.block_products.to_string())),
        ),
        incidental("seed", distinct(schedules().map(|schedule| schedule.seed.to_string()))),
        fact(
            "command_line",
            Vec::from_iter(environment.command_line.iter().map(|it| super::quoted(it))).join(" "),
        ),
        fact("variables", Vec::from_iter(variables).join(" ")),
    ]
}
