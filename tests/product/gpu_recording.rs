//! What is recorded of a user's own GPU program.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use mpi::topology::SimpleCommunicator;
use profile_format::profile::Profile;
use spmv_core::{Gpu, GpuOptions, Matrix, Operator, Partition};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::launch::{Launch, analyzer, as_rank, documents, scratch};

static ERRORS_LOGGED: AtomicU32 = AtomicU32::new(0);

struct Log;

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        ERRORS_LOGGED.fetch_add((*event.metadata().level() == Level::ERROR).into(), Relaxed);
    }
}

/// Logs through a filter of its own, and copies whole vectors in every way that there is.
fn solver(world: &SimpleCommunicator) {
    let (layer, recording) = tracing_regions::layer().unwrap();
    let subscriber = tracing_subscriber::registry().with(Log.with_filter(LevelFilter::WARN));
    let _default = tracing::subscriber::set_default(subscriber.with(layer));

    let matrix = Matrix::generate(world, &"stencil7:6".parse().unwrap(), Partition::Block).unwrap();
    let gpu = Gpu::for_rank(world).unwrap();
    let mut a = Operator::on_gpu(&matrix, &gpu, GpuOptions::default()).unwrap();
    let ones = vec![1.0; matrix.local_rows()];
    let (mut x, mut y) = (a.vector(&ones).unwrap(), a.vector(&ones).unwrap());
    for iteration in 1..=3 {
        x.write(&ones).unwrap();
        a.multiply_resident(1.0, &x, 0.0, &mut y).unwrap();
        tracing::error!("the solver's own message");
        assert_eq!(ERRORS_LOGGED.load(Relaxed), iteration);
    }
    let mut on_host = y.to_vec().unwrap();
    a.multiply(1.0, &ones, 1.0, &mut on_host).unwrap();
    drop(a);
    recording.finish().unwrap();
}

#[test]
fn vector_copies_are_recorded_as_emulated_and_the_log_is_whole() {
    if as_rank(solver) {
        return;
    }
    let test =
        concat!(module_path!(), "::vector_copies_are_recorded_as_emulated_and_the_log_is_whole");
    let folder = scratch();
    let launch = Launch::new().env("TRACE", "profile").env("TRACE_DIR", "r").within(&folder);
    launch.emulated_gpu().this_test(test, 2).all_ranks_pass(2);

    let profiles = documents::<Profile>(&folder);
    assert_eq!(profiles.len(), 2);
    for profile in profiles {
        for location in ["compute", &profile.locations[0].name] {
            let paths = &profile.locations.iter().find(|it| it.name == location).unwrap().paths;
            let visits = |region: &str| {
                let own =
                    paths.iter().filter(|it| profile.regions[it.region as usize].name == region);
                own.map(|path| path.visits).sum::<u64>()
            };
            assert_eq!(["copy::vector_h2d", "copy::vector_d2h"].map(visits), [7, 2], "{location}");
        }
    }
    let Some(report) = analyzer("report r --json") else { return };
    assert_eq!(report.within(&folder).run().json()["runs"][0]["emulated"], true);
}
