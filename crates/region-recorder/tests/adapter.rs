//! The recorder as the wrappers of MPI use it. A process makes one recording, so this is one test.
//! The tests of `tracing-regions` cover what the adapters share.

use profile_format::Document;
use profile_format::Ending;
use profile_format::profile::Profile;
use profile_format::profile::Region;
use profile_format::profile::RegionKind;
use profile_format::timeline::{Communicator, Envelope, EventKind, Timeline};
use profile_format::warning::Cause;
use region_recorder::{
    At, Direction, Key, Recording, Settings, Site, Totals, define, enter, leave, leave_moving,
};

static SECOND_SEND: std::sync::OnceLock<Site> = std::sync::OnceLock::new();

fn section(profile: &mut Profile, totals: &Totals) {
    if let Some(total) = SECOND_SEND.get().map(|&site| totals.of(site)) {
        profile.program = format!("{} visits, {} bytes", total.visits, total.bytes);
    }
}

#[test]
fn an_adapter_records_before_it_knows_its_rank_and_beside_another() {
    // SAFETY: this is the only test of its process.
    unsafe { std::env::set_var("TRACE", "trace") };
    let (results, settings) = (tempfile::tempdir().unwrap(), Settings::from_env("test").unwrap());
    let recording = Recording::begin(&settings).unwrap();
    region_recorder::add_section(section);
    let init = Region { kind: Some(RegionKind::Startup), ..Region::named("MPI_Init") };
    let init = Key::new(define(init).unwrap(), None);
    let entered = enter(init);
    std::thread::sleep(std::time::Duration::from_millis(20));
    let left = leave(init);
    assert!(0 < entered && entered < left && left <= region_recorder::ticks());
    recording.open(&settings.clone().rank(1, 2).launch(results.path(), "first")).unwrap();

    let other = Recording::begin(&settings).unwrap();
    other.open(&settings.rank(0, 1).launch(results.path(), "second")).unwrap();
    other.finish().unwrap();

    let world = Communicator { members: vec![0, 1], ..Communicator::default() };
    let communicator = region_recorder::define_communicator(world.clone()).unwrap();
    let envelope = Some(Envelope { communicator, tag: 7, order: 0 });
    let sends = [(); 2].map(|()| define(Region::named("MPI_Send")).unwrap());
    SECOND_SEND.set(sends[1]).unwrap();
    for key in [0, 1, 1].map(|site| Key::new(sends[site], None)) {
        enter(key);
        region_recorder::message(Direction::Out, 0, 80, envelope, At::Entry);
        leave_moving(key, 80);
    }
    assert!(region_recorder::take_memory(1 << 20) && !region_recorder::take_memory(1 << 30));
    let defined = std::iter::from_fn(|| define(Region::named("MPI_Send"))).count();
    enter(Key::UNDEFINED);
    leave(Key::UNDEFINED);
    recording.finish().unwrap();

    assert!(!results.path().join("1ranks").exists());
    let file = |suffix| results.path().join(format!("2ranks/first/rank-00001.{suffix}"));
    let profile = Profile::load(&file("profile.json")).unwrap();
    let paths = &profile.locations[0].paths;
    assert_eq!(profile.ending, Ending::Finished);
    assert_eq!(
        Vec::from_iter(profile.regions.iter().map(|it| it.kind)),
        [Some(RegionKind::Startup), None]
    );
    assert!(paths[0].inclusive_s >= 0.02 && profile.startup_s > paths[0].inclusive_s);
    assert_eq!((paths.len(), paths[1].visits, paths[1].bytes), (2, 3, 240));
    let causes = Vec::from_iter(profile.warnings.into_iter().map(|warning| warning.cause));
    assert_eq!(causes, [Cause::CallSites { limit: defined as u32 + 3 }]);
    assert_eq!(profile.program, "2 visits, 160 bytes");

    let timeline = Timeline::open(&file("timeline")).unwrap();
    let events = Vec::from_iter(timeline.events().unwrap().map(Result::unwrap));
    assert_eq!((events.len(), &timeline.communicators[..]), (2 + 3 * 3, &[world][..]));
    for visit in events[2..].chunks(3) {
        assert_eq!(visit[1].kind, EventKind::Send { peer: 0, bytes: 80 });
        assert_eq!((visit[1].time_ns, visit[1].envelope), (visit[0].time_ns, envelope));
    }
}
