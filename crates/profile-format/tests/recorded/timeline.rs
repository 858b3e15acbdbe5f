use std::fs;

use profile_format::profile::Region;
use profile_format::timeline::EventKind::{Attach, Enter, Leave, Receive, Send, Work};
use profile_format::timeline::{
    ClockOffset, Collective, Communicator, Encoder, Envelope, Event, EventKind, Mark, Note,
    Operation, Timeline, Writer,
};
use profile_format::{Error, Origin};
use proptest::prelude::*;

fn read(bytes: &[u8]) -> Result<(Timeline, Vec<Event>), Error> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, bytes)?;
    let timeline = Timeline::open(file.path())?;
    let events = timeline.events()?.collect::<Result<_, _>>()?;
    Ok((timeline, events))
}

fn sample() -> Vec<u8> {
    fs::read(crate::sample("v1.timeline")).unwrap()
}

/// A timeline with these notes, and then these marks in blocks of `block_words`.
fn write(notes: &[Note], marks: &[(u64, Mark)], block_words: usize) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let origin = Origin { launch: "sample".into(), rank: 1, ranks: 2, host: "node7".into() };
    let mut writer = Writer::create(folder.path(), &origin, "solver").unwrap();
    let names = [
        Note::Region(Region { name: "cg::solve".into(), ..Region::default() }),
        Note::Location { name: "main".into(), device: None },
    ];
    names.iter().chain(notes).for_each(|note| writer.note(note).unwrap());
    let (mut encoder, mut words) = (Encoder::default(), Vec::new());
    marks.iter().for_each(|&(ticks, mark)| encoder.encode(ticks, mark, |word| words.push(word)));
    words.chunks(block_words).for_each(|block| writer.marks(0, block.to_vec()).unwrap());
    writer.note(&Note::End).unwrap();
    fs::read(writer.path()).unwrap()
}

#[test]
fn without_communicators_only_the_version_differs_from_version_1() {
    let offset = |at_ns, offset_ns, uncertainty_ns| {
        Note::Offset(ClockOffset { at_ns, offset_ns, uncertainty_ns })
    };
    let notes = [
        Note::Phase("pressure".into()),
        Note::Location { name: "compute".into(), device: Some(3) },
        // Two ticks a nanosecond, on a clock that starts 500 ns behind and loses one in ten.
        Note::Reading { ticks: 0, ns: 1_000_000 },
        Note::Reading { ticks: 2_000_000, ns: 2_000_000 },
        offset(1_000_000, 500, 30),
        offset(2_000_000, 100_500, 40),
        Note::Lost(6),
    ];
    let marks = [
        (0, Mark::Phase(Some(0))),
        (200, Mark::Enter { region: 0 }),
        (400, Mark::Send { peer: 0, bytes: 1 << 33 }),
        (600, Mark::Receive { peer: 0, bytes: 8 }),
        (800, Mark::Work { region: 0, stream: 1, age_ns: 100, duration_ns: 50 }),
        (200_000, Mark::Attach { peer: None, bytes: 16 }),
        (200_000, Mark::Leave),
    ];
    let mut written = write(&notes, &marks, 5);
    let version = "HALOSCOPE.TIMELINE".len();
    assert_eq!(std::mem::replace(&mut written[version], 1), 2);
    assert_eq!(written, sample());
}

#[test]
fn version_1_reads_on_rank_0s_clock() {
    let (timeline, events) = read(&sample()).unwrap();
    assert_eq!(
        (timeline.complete, timeline.lost_events, timeline.uncertainty_ns()),
        (true, 6, Some(40))
    );
    assert_eq!((timeline.locations[1].device, &*timeline.phases[0]), (Some(3), "pressure"));
    let expected = [
        (1_000_610, 0, Enter { region: 0 }),
        (1_000_720, 0, Send { peer: 0, bytes: 1 << 33 }),
        (1_000_830, 0, Receive { peer: 0, bytes: 8 }),
        (1_000_840, 1, Work { region: 0, duration_ns: 50 }),
        (1_110_500, 0, Attach { peer: None, bytes: 16 }),
        (1_110_500, 0, Leave { region: 0, entered_ns: 1_000_610 }),
    ];
    assert_eq!(
        Vec::from_iter(events.iter().map(|it| (it.time_ns, it.location, it.kind))),
        expected
    );
    assert!(events.iter().all(|event| event.phase == Some(0)));
}

#[test]
fn version_2_has_envelopes_collectives_and_one_sided_transfers() {
    let pair =
        Communicator { key: 7, name: "row".into(), members: vec![1, 0], ..Default::default() };
    let notes = [Note::Communicator(Communicator::default()), Note::Communicator(pair.clone())];
    let (peer, bytes, communicator, order) = (0, 1 << 33, 1, 0x0003_0002);
    let envelope = Envelope { communicator, tag: i32::MAX, order };
    let reduce = Collective {
        operation: Operation::Reduce,
        communicator,
        order,
        root: Some(1),
        sent: 1 << 40,
        received: 8,
        is_blocking: false,
    };
    let barrier =
        Collective { operation: Operation::Barrier, root: None, is_blocking: true, ..reduce };
    let (marks, expected): (Vec<_>, Vec<_>) = [
        (Mark::TaggedSend { peer, bytes, envelope }, (Send { peer, bytes }, Some(envelope))),
        (Mark::TaggedReceive { peer, bytes, envelope }, (Receive { peer, bytes }, Some(envelope))),
        (Mark::Send { peer, bytes }, (Send { peer, bytes }, None)),
        (
            Mark::Put { peer, bytes, communicator },
            (EventKind::Put { peer, bytes, communicator }, None),
        ),
        (
            Mark::Get { peer, bytes, communicator },
            (EventKind::Get { peer, bytes, communicator }, None),
        ),
        (Mark::Collective(reduce), (EventKind::Collective(reduce), None)),
        (Mark::Collective(barrier), (EventKind::Collective(barrier), None)),
        (
            Mark::CollectiveCompleted { communicator, order },
            (EventKind::CollectiveCompleted { communicator, order }, None),
        ),
    ]
    .into_iter()
    .unzip();
    let marks = Vec::from_iter((100..).zip(marks));
    let sample = fs::read(crate::sample("v2.timeline")).unwrap();
    assert!(sample.starts_with(b"HALOSCOPE.TIMELINE\x02"));
    assert_eq!(write(&notes, &marks, 5), sample);
    let (timeline, events) = read(&sample).unwrap();
    assert_eq!(timeline.communicators[1], pair);
    assert_eq!(Vec::from_iter(events.iter().map(|event| (event.kind, event.envelope))), expected);
    for mark in marks.iter().filter(|(_, mark)| !matches!(mark, Mark::Send { .. })) {
        assert!(matches!(read(&write(&notes[..1], &[*mark], 9)), Err(Error::Malformed { .. })));
    }
}

#[test]
fn a_file_cut_anywhere_reads_up_to_the_cut() {
    let (bytes, mut counts) = (sample(), Vec::new());
    for length in 0..bytes.len() {
        match read(&bytes[..length]) {
            Ok((timeline, events)) => {
                assert!(!timeline.complete);
                assert!(events.last().is_none_or(|last| matches!(last.kind, Leave { .. })));
                counts.push(events.len());
            }
            Err(error) => assert!(matches!(error, Error::CutOff) && counts.is_empty(), "{error}"),
        }
    }
    counts.dedup();
    assert_eq!(counts, [0, 2, 3, 4, 5, 6]);
}

#[test]
fn other_files_and_later_versions_are_named() {
    assert!(matches!(read(b"{}"), Err(Error::Malformed { .. })));
    assert!(matches!(read(b"HALOSCOPE.TIMELINE\x03\0\0\0"), Err(Error::Newer { found: 3, .. })));
    assert!(matches!(
        read(&write(&[], &[(0, Mark::Enter { region: 1 })], 9)),
        Err(Error::Malformed { .. })
    ));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn times_survive_any_gaps_and_block_sizes(
        gaps in prop::collection::vec((0..40u32, 0..3u64), 1..40),
        block_words in 1..20usize,
    ) {
        let (mut ticks, kinds) = (0, [Mark::Enter { region: 0 }, Mark::Leave]);
        let marks = Vec::from_iter(gaps.iter().flat_map(|gap| kinds.map(|mark| (gap, mark))).map(|((bits, near), mark)| {
            ticks += (1 << bits) + near - 1;
            (ticks, mark)
        }));
        let (_, events) = read(&write(&[], &marks, block_words)).unwrap();
        prop_assert!(events.iter().map(|event| event.time_ns).eq(marks.iter().map(|mark| mark.0)));
    }

    #[test]
    fn damage_never_leads_to_an_undefined_name(place in 0..sample().len(), byte: u8) {
        let mut bytes = sample();
        bytes[place] = byte;
        for (timeline, event) in read(&bytes).iter().flat_map(|(it, events)| events.iter().map(move |event| (it, event))) {
            prop_assert!((event.location as usize) < timeline.locations.len());
            prop_assert!(event.phase.is_none_or(|phase| (phase as usize) < timeline.phases.len()));
        }
    }
}
