//! Full buffers.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use profile_format::timeline::EventKind;

use crate::support::{DOORS, Job, PROFILE, TRACE, branch, paths, region, start, visits};

struct Counting;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: `System` does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        PEAK_BYTES.fetch_max(LIVE_BYTES.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_known_call_path_allocates_nothing() {
    let job = Job::new(|| {
        let _recording = start();
        let step = || {
            let _step = region!("step", phase = "p", role = "wait", bytes = 8, peer = 1);
            tracing::trace!(target: "regions::send", peer = 1, bytes = 8);
            branch(3);
        };
        step();
        let before = ALLOCATIONS.get();
        (0..1000).for_each(|_| step());
        assert_eq!(ALLOCATIONS.get(), before);
    });
    for door in DOORS {
        job.run(&[TRACE, door]);
    }
}

#[test]
fn memory_stays_within_the_bound_and_what_is_lost_is_counted() {
    let job = Job::new(|| {
        let before = LIVE_BYTES.load(Relaxed);
        let recording = start();
        for number in 0..300 {
            let thread = thread::Builder::new().name(format!("thread {number}"));
            thread.spawn(|| drop(region!("work"))).unwrap().join().unwrap();
        }
        branch(15);
        recording.finish().unwrap();
        let fixed_tables = 640 << 10;
        let used = PEAK_BYTES.load(Relaxed) - before;
        assert!(used < (4 << 20) + fixed_tables, "{used}");
    });
    assert!(job.run(&[TRACE, ("TRACE_MEMORY", "4M")]).contains("raise TRACE_MEMORY"));
    let profile = job.profile();
    let all = profile.locations.iter().flat_map(|location| &location.paths);
    assert!(profile.complete && profile.losses.visits > 0);
    assert_eq!(
        all.map(|path| path.visits).sum::<u64>() + profile.losses.visits,
        300 + (1 << 16) - 2
    );
}

#[test]
fn a_small_buffer_keeps_the_profile_whole_and_the_timeline_nested() {
    let job = Job::new(|| {
        let _recording = start();
        let _outer = region!("outer");
        (0..200_000).for_each(|_| drop(region!("step")));
    });
    job.run(&[TRACE, ("TRACE_MEMORY", "16K")]);
    let (profile, (timeline, events)) = (job.profile(), job.timeline());
    assert_eq!(visits(&profile, 0), ["outer 1", "outer/step 200000"]);
    assert_eq!(events.len() as u64 + profile.losses.events, 400_002);
    assert_eq!(timeline.lost_events, profile.losses.events);
    assert!(matches!(events.last().unwrap().kind, EventKind::Leave { region: 0, .. }));
}

#[test]
fn more_live_spans_than_slots_lose_only_their_bytes() {
    let job = Job::new(|| {
        let _recording = start();
        let spans: Vec<_> =
            (0..5000).map(|_| tracing::info_span!(target: "t", "live", bytes = 1)).collect();
        spans.into_iter().for_each(|span| span.in_scope(|| ()));
        drop(region!("later", bytes = 2));
    });
    for door in DOORS {
        assert!(job.run(&[PROFILE, door]).contains("too many spans alive"));
        assert_eq!(visits(&job.profile(), 0), ["live 5000", "later 1"]);
        let (paths, warnings) = (paths(&job.profile(), 0), job.profile().warnings);
        assert_eq!((paths[0].1.bytes + warnings[0].count, paths[1].1.bytes), (5000, 2));
    }
}
