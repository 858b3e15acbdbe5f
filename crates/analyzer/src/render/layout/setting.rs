//! The tables of what was run, and where.

use crate::analysis::RunAnalysis;
use crate::display::{list, percent, ranges, rank, whole};
use crate::render::page::Table;

pub(super) fn placement(run: &RunAnalysis) -> Option<Table> {
    let (first, others) = run.measured.study.as_ref()?.setups.split_first()?;
    let footnote =
        if others.is_empty() { "" } else { "The first launch; placement.csv has all of them." };
    Table::of_first(8, "Placement", &first.places)
        .numbers("rank", rank, |place| f64::from(place.rank))
        .text("host", |place| &place.host)
        .text("CPUs", |place| ranges(&place.placement.cpus).join(","))
        .numbers("threads", whole, |place| f64::from(place.placement.threads))
        .text("bound by", |place| &place.placement.bound_by)
        .numbers("waited for a core", percent, |place| Some(place.cpu_wait?.share()))
        .if_any()
        .text("GPU", |place| {
            let gpu = place.placement.gpu.as_ref();
            gpu.map(|it| format!("{}: {} ({})", it.ordinal, it.name, it.pci_bus_id))
                .unwrap_or_default()
        })
        .if_any()
        .finish(footnote)
}

pub(super) fn facts(run: &RunAnalysis) -> Option<Table> {
    let (setting, launches) = (run.setting(), list(&run.measured.launches));
    let facts = setting.0.iter().map(|fact| (fact.key, &fact.value));
    Table::of("Setting", facts.chain([("launches", &launches)]))
        .text("fact", |(key, _)| key.replace('_', " "))
        .text("value", |(_, value)| value)
        .finish("")
}
