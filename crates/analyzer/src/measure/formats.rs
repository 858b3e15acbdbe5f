//! A comparison of formats, from each rank's file.

use polars::prelude::{PolarsResult, col};
use profile_format::formats::{Comparison, FormatTrial};
use profile_format::study::Status;

use crate::group_by::GroupBy;
use crate::load::{Damage, Launch};
use crate::model::{FormatStudy, FormatTimes, LaunchSetup, RankPlace};

/// The launch has at least one such file. The formats are those of the first.
pub(super) fn study(launch: &Launch) -> PolarsResult<FormatStudy> {
    let ranks = &launch.comparisons;
    let over_ranks = |(place, first)| {
        without_times(first, ranks.iter().filter_map(move |rank| rank.formats.get::<usize>(place)))
    };
    let mut formats = Vec::from_iter(ranks[0].formats.iter().enumerate().map(over_ranks));

    let mut table = GroupBy::new(["time"]);
    for comparison in ranks {
        let trials = comparison.formats.iter().zip(&formats).enumerate();
        for (format, (trial, _)) in trials.filter(|(_, (_, all))| all.status == Status::Ok) {
            let lists = [&trial.conversions_s, &trial.products_s, &trial.host_x_products_s];
            for (list, times) in lists.into_iter().enumerate() {
                (0..)
                    .zip(times)
                    .for_each(|(round, &time)| table.push((format, list, round), [time]));
            }
        }
    }
    for ((format, list, _), [longest]) in table.reduce([col("time").max()])? {
        let FormatTimes { conversions_s, products_s, host_x_products_s, .. } = &mut formats[format];
        [conversions_s, products_s, host_x_products_s][list].push(longest);
    }

    let places = Vec::from_iter(ranks.iter().map(place));
    Ok(FormatStudy {
        matrix: ranks[0].matrix.clone(),
        complete: !launch.damage.iter().any(Damage::loses_data),
        emulated: places.iter().any(RankPlace::is_emulated),
        setup: LaunchSetup {
            launch: launch.name.clone(),
            ranks: launch.ranks,
            environment: ranks[0].environment.clone(),
            is_set_aside: false,
            matrix_warnings: Vec::new(),
            places,
        },
        formats,
    })
}

fn without_times<'a>(
    first: &'a FormatTrial,
    ranks: impl Iterator<Item = &'a FormatTrial> + Clone,
) -> FormatTimes {
    let worst = ranks.clone().find(|trial| trial.status != Status::Ok).unwrap_or(first);
    FormatTimes {
        name: first.name.clone(),
        device: first.device.clone(),
        status: worst.status,
        detail: worst.detail.clone(),
        bytes: ranks.clone().map(|trial| trial.bytes).fold(0, u64::saturating_add),
        product_bytes: ranks.clone().map(|trial| trial.product_bytes as f64).sum(),
        memory_bandwidth: ranks.clone().map(|trial| trial.memory_bandwidth).sum(),
        error: ranks.filter_map(|trial| trial.error).reduce(f64::max),
        ..FormatTimes::default()
    }
}

fn place(rank: &Comparison) -> RankPlace {
    let moved = rank.formats.iter().map(|format| format.product_bytes).filter(|&bytes| bytes > 0);
    RankPlace {
        rank: rank.origin.rank,
        host: rank.origin.host.clone(),
        placement: rank.placement.clone(),
        cpu_wait: rank.conditions.cpu_wait,
        product_bytes: moved.min().unwrap_or(0),
    }
}
