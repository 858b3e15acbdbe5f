//! A program that builds every struct of the first release's `profile-format`, field by field, so
//! that a new field or a new variant of an exhaustive enum stops it from compiling.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;

use profile_format::filter::{self, Filter, Subject};
use profile_format::formats::{Comparison, FormatTrial};
use profile_format::profile::{CallPath, FilterUse, Location, Losses, Profile, Region, Role};
use profile_format::study::{
    BASELINE, BackendOutcome, Configuration, Environment, Gpu, MatrixSummary, Message, Placement,
    Round, Schedule, Share, Status, Study, Trial,
};
use profile_format::timeline::{ClockOffset, Encoder, EventKind, Mark, Note, Timeline, Writer};
use profile_format::{DEFAULT_RESULTS_DIR, Document, Error, LaunchFolder, Origin};

use crate::launch::scratch;

fn origin() -> Origin {
    Origin { launch: "first".into(), rank: 1, ranks: 2, host: "n1".into() }
}

fn region() -> Region {
    Region { name: "halo::wait".into(), file: None, line: Some(3), role: Some(Role::Wait) }
}

fn round_trip<D: Document + Debug + PartialEq>(document: &D) {
    let results = scratch();
    let folder =
        LaunchFolder::create(&results.path().join(DEFAULT_RESULTS_DIR), 2, "first").unwrap();
    let path = document.save(folder.path()).unwrap();
    assert!(path.ends_with(format!("2ranks/first/rank-00001.{}.json", D::KIND)));
    assert!(D::is_named(&path) && folder.launch() == document.origin().launch);
    assert_eq!(&D::load(&path).unwrap(), document);
    assert!(matches!(D::from_json(b"{"), Err(Error::CutOff)));
}

#[test]
fn a_profile_is_built_saved_and_loaded() {
    let path = CallPath {
        parent: None,
        region: 0,
        phase: Some(0),
        visits: 2,
        inclusive_s: 0.5,
        exclusive_s: 0.5,
        min_s: 0.125,
        max_s: 0.375,
        bytes: 8,
    };
    round_trip(&Profile {
        origin: origin(),
        program: "solver".into(),
        complete: false,
        stopped: Some("SIGTERM".into()),
        elapsed_s: 1.0,
        visit_cost_s: 3e-8,
        regions: vec![region()],
        phases: vec!["solve".into()],
        locations: vec![Location { name: "main".into(), device: None, paths: vec![path] }],
        filter: Some(FilterUse {
            path: filter::COPY_NAME.into(),
            excluded: vec![region()],
            unmatched_count: 1,
            unmatched: vec!["x*".into()],
        }),
        losses: Losses { visits: 1, events: 2, writes: 3 },
    });
    use Role::{Communication, Compute, Copy, DeviceWait, Pack, Start, Wait};
    let roles = serde_json::json!([Compute, Communication, Pack, Start, Wait, Copy, DeviceWait]);
    let names = r#"["compute","communication","pack","start","wait","copy","device_wait"]"#;
    assert_eq!(roles.to_string(), names);
}

#[test]
fn a_study_and_a_comparison_are_built_saved_and_loaded() {
    let matrix =
        MatrixSummary { name: "a".into(), rows: 2, cols: 2, entries: 3, checksum: "f".into() };
    let environment = Environment {
        command_line: vec!["spmv-bench".into()],
        mpi_library: "MPICH".into(),
        version: "0.1.0".into(),
        build_profile: "release".into(),
        variables: BTreeMap::new(),
    };
    let placement = Placement {
        cpus: vec![0],
        bound_by: "auto".into(),
        host_cpus: 2,
        threads: 1,
        cache_bytes: Some(1 << 20),
        memory_bandwidth: Some(1e10),
        gpu: Some(Gpu { ordinal: 0, name: "g".into(), pci_bus_id: "0".into(), emulated: true }),
    };
    let schedule =
        Schedule { rounds: 1, warmup_products: 3, block_products: 4, block_exchanges: 5, seed: 1 };
    let trial = Trial {
        backend: BASELINE.into(),
        control: false,
        open_s: 1.0,
        warmup_s: 4.0,
        products_s: 4.0,
        exchanges_s: 1.0,
        recorded_s: None,
        close_s: 0.5,
    };
    assert_eq!(trial.setup_s(&schedule), 2.5);
    round_trip(&Study {
        origin: origin(),
        complete: true,
        stopped: None,
        configuration: Configuration {
            matrix: matrix.clone(),
            partition: "block".into(),
            device: "cuda".into(),
            format: "HLG".into(),
            overlap: true,
            staging: Some("host".into()),
            window: "allocate".into(),
            threads: 1,
        },
        schedule,
        environment: environment.clone(),
        placement: placement.clone(),
        share: Share {
            rows: 1,
            entries: 2,
            product_bytes: 40,
            layout: "HLG".into(),
            sends: vec![Message { peer: 0, bytes: 8 }],
        },
        backends: vec![BackendOutcome {
            name: BASELINE.into(),
            status: Status::Ok,
            reason: None,
            verified: true,
            error: Some(0.0),
        }],
        cold: vec![trial.clone()],
        rounds: vec![Round { compute_s: 3.0, trials: vec![trial] }],
    });

    let format = |status| FormatTrial {
        name: "HLL".into(),
        device: "cpu".into(),
        status,
        detail: match status {
            Status::Ok => "it ran".into(),
            Status::Unsupported | Status::Failed => "it did not".into(),
        },
        conversions_s: vec![1.0],
        products_s: vec![0.5],
        host_x_products_s: Vec::new(),
        bytes: 24,
        product_bytes: 40,
        memory_bandwidth: None,
        error: None,
    };
    let formats = [Status::Ok, Status::Unsupported, Status::Failed].map(format).into();
    round_trip(&Comparison { origin: origin(), matrix, environment, placement, formats });
}

#[test]
fn a_timeline_is_written_and_read() {
    let folder = scratch();
    let mut writer = Writer::create(folder.path(), &origin(), "solver").unwrap();
    let offset = ClockOffset { at_ns: 0, offset_ns: 0, uncertainty_ns: 7 };
    for note in [
        Note::Region(region()),
        Note::Phase("solve".into()),
        Note::Location { name: "main".into(), device: None },
        Note::Location { name: "stream".into(), device: Some(0) },
        Note::Reading { ticks: 0, ns: 0 },
        Note::Offset(offset),
        Note::Lost(2),
    ] {
        writer.note(&note).unwrap();
    }
    let marks = [
        Mark::Phase(Some(0)),
        Mark::Enter { region: 0 },
        Mark::Attach { peer: Some(0), bytes: 8 },
        Mark::Send { peer: 0, bytes: 8 },
        Mark::Receive { peer: 0, bytes: 16 },
        Mark::Leave,
        Mark::Work { region: 0, stream: 1, age_ns: 5, duration_ns: 4 },
    ];
    let (mut encoder, mut words) = (Encoder::default(), Vec::<u32>::new());
    for (mark, step) in marks.into_iter().zip(0..) {
        encoder.encode(100 * step, mark, |word| words.push(word));
    }
    assert!(words.len() <= marks.len() * Encoder::MAX_WORDS);
    let _: [u64; 2] = [Encoder::VISIT_BYTES, Encoder::WORK_BYTES];
    let _: Option<u32> = encoder.encode_short(700, Mark::Leave);
    writer.marks(0, words).unwrap();
    writer.note(&Note::End).unwrap();

    assert!(Timeline::is_named(writer.path()));
    let timeline = Timeline::open(writer.path()).unwrap();
    let Timeline { program, complete, lost_events, regions, phases, locations, offsets, .. } =
        &timeline;
    assert_eq!(
        (&timeline.origin, &**program, *complete, *lost_events),
        (&origin(), "solver", true, 2)
    );
    assert_eq!(
        (&regions[..], &*phases[0], &offsets[..]),
        (&[region()][..], "solve", &[offset][..])
    );
    assert_eq!((&*locations[1].name, locations[1].device), ("stream", Some(0)));
    assert_eq!(timeline.uncertainty_ns(), Some(7));
    let events: Vec<_> = timeline.events().unwrap().map(Result::unwrap).collect();
    assert_eq!((events[0].time_ns, events[0].location, events[0].phase), (100, 0, Some(0)));
    assert!(events.iter().map(|event| event.kind).eq([
        EventKind::Enter { region: 0 },
        EventKind::Attach { peer: Some(0), bytes: 8 },
        EventKind::Send { peer: 0, bytes: 8 },
        EventKind::Receive { peer: 0, bytes: 16 },
        EventKind::Leave { region: 0, entered_ns: 100 },
        EventKind::Work { region: 0, duration_ns: 4 },
    ]));
}

#[test]
fn a_filter_is_parsed_and_asked() {
    let text = format!("SCOREP_REGION_NAMES_BEGIN\nEXCLUDE {}\n", filter::pattern_for("a b"));
    let parsed = Filter::parse(text.as_bytes()).unwrap();
    let subject = Subject::new("a b").file(Some("a.rs")).mangled(None);
    let (verdict, rule) = (parsed.judge(&subject), &parsed.rules()[0]);
    assert!(verdict.is_excluded() && verdict.rule().map(filter::Rule::line) == Some(2));
    assert!(rule.matches(&subject) && !rule.is_for_files() && !rule.is_optional());
    assert_eq!(parsed.text(), text.as_bytes());
    assert!(matches!(Filter::parse(b"x"), Err(filter::Error::Syntax { line: 1, cause: _ })));
    assert!(matches!(Filter::load(Path::new("/absent")), Err(filter::Error::Io(_))));
}
