//! Each thread's call stack, from its first visit to its end.

use std::cell::Cell;
use std::thread;

use profile_format::warning::Cause;

use crate::hot::call_stack::CallStack;
use crate::hot::ring::{Ring, RingWriter};
use crate::shared::location::LiveLocation;
use crate::shared::recorder::{LOCATION_BYTES, RECORDER, Recorder};
use crate::shared::sync::lock;
use crate::signal_safe::state;

const RING_BYTES: usize = 1 << 20;

thread_local! {
    /// Empty while the stack is in use. Having no destructor makes it cheap to reach.
    static CALL_STACK: Cell<Option<&'static mut CallStack>> = const { Cell::new(None) };
    /// Whether the recorder is at work on this thread, and may call what itself makes visits.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    static EXIT_GUARD: ExitGuard = const { ExitGuard };
}

/// Hands a thread's call stack on when the thread ends.
struct ExitGuard;

impl Drop for ExitGuard {
    fn drop(&mut self) {
        // The main thread goes on to the program's exit handlers, which may finalize MPI.
        if state::is_running()
            && !is_main_thread()
            && let (Some(stack), Some(recorder)) = (CALL_STACK.take(), RECORDER.get())
        {
            stack.leave_all();
            lock(&stack.location.thread_times).stop(stack.now().unpaused);
            lock(&recorder.idle_stacks).push(stack);
        }
    }
}

fn is_main_thread() -> bool {
    job_env::usage::thread_id() as u32 == std::process::id()
}

/// A thread's way to its call stack. In a shared library, finding a thread-local value takes a
/// call, which an adapter saves by keeping this. It cannot leave its thread.
#[derive(Clone, Copy)]
pub struct ThisThread(&'static Cell<Option<&'static mut CallStack>>);

impl ThisThread {
    /// The calling thread's.
    #[inline(always)]
    pub fn get() -> Self {
        // SAFETY: the value has no destructor, so it lasts as long as its thread.
        CALL_STACK.with(|place| Self(unsafe { &*std::ptr::from_ref(place) }))
    }

    /// Tries `step`, which calls nothing, on its call stack if it has one.
    #[inline(always)]
    pub(crate) fn quickly<T>(self, step: impl FnOnce(&mut CallStack) -> Option<T>) -> Option<T> {
        let stack = self.0.take()?;
        let outcome = step(stack);
        self.0.set(Some(stack));
        outcome
    }
}

/// Runs `work` on this thread's call stack, or says why it cannot have one.
pub(crate) fn with_call_stack<T>(
    recorder: &'static Recorder,
    work: impl FnOnce(&mut CallStack) -> T,
) -> Result<T, Cause> {
    if IS_INSIDE.replace(true) {
        return Err(Cause::Reentered);
    }
    let stack = CALL_STACK.take().map_or_else(|| first_call_stack(recorder), Ok);
    let outcome = stack.map(|stack| {
        let outcome = work(stack);
        CALL_STACK.set(Some(stack));
        outcome
    });
    IS_INSIDE.set(false);
    outcome
}

#[cold]
fn first_call_stack(recorder: &'static Recorder) -> Result<&'static mut CallStack, Cause> {
    EXIT_GUARD.try_with(|_| ()).or(Err(Cause::ThreadEnding))?;
    // A library that a C program has loaded finds its main thread without a name.
    let unnamed = if is_main_thread() { "main" } else { "thread" };
    let name = thread::current().name().unwrap_or(unnamed).to_owned();
    let stack = idle_or_new(recorder, name).ok_or(Cause::Memory)?;
    lock(&stack.location.thread_times).start(stack.now().unpaused);
    Ok(stack)
}

/// A new thread carries on the location of an ended one of its name, or of any name once memory
/// is short, so that a program may start threads without end.
fn idle_or_new(recorder: &'static Recorder, name: String) -> Option<&'static mut CallStack> {
    let Recorder { budget, first_ring_bytes, .. } = recorder;
    let mut idle = lock(&recorder.idle_stacks);
    if let Some(place) = idle.iter().position(|stack| stack.location.name == name) {
        return Some(idle.swap_remove(place));
    }
    let mut locations = lock(&recorder.locations);
    let ring_bytes = match locations.len() {
        0 => *first_ring_bytes,
        _ => RING_BYTES.min(budget.left() / 64),
    };
    let ring_bytes = recorder.scope.timeline.then(|| Ring::size_within(ring_bytes));
    let is_short = budget.left() < *first_ring_bytes;
    if (is_short && !idle.is_empty()) || !budget.take(LOCATION_BYTES + ring_bytes.unwrap_or(0)) {
        return idle.pop();
    }
    let location =
        LiveLocation { name, ring: ring_bytes.map(Ring::new), ..LiveLocation::default() };
    let location = &*Box::leak(Box::new(location));
    locations.push(location);
    let writer = location.ring.as_ref().map(|ring| RingWriter::new(ring, Some(&recorder.flush)));
    Some(Box::leak(Box::new(CallStack::new(location, recorder.clock, writer))))
}
