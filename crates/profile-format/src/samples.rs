//! Where a rank's time went, by call stack.

use serde::{Deserialize, Serialize};

use crate::Name;

/// The name under which the recorder's own work stands.
pub const RECORDER: &str = "[mpi-record]";

/// A tree of call stacks whose times add up to the rank's running time. The time of each MPI
/// function is exact, and samples divide the rest. Threads that ran side by side share the time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    /// How many samples fell outside MPI. Every share's uncertainty follows from it.
    pub count: u64,
    /// What the frames are called.
    pub names: Vec<(Name, Activity)>,
    /// Callers come before what they call.
    pub frames: Vec<Frame>,
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// A function of the program or its libraries, or a library whose function has no name.
    Compute,
    /// One of MPI's functions.
    Mpi,
    /// Time off the core, such as `[sleeping]` or `[I/O]`.
    Idle,
}

/// A name under one chain of callers. A file holds it as three numbers, since there are many.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(Option<u32>, u32, f32)", into = "(Option<u32>, u32, f32)")]
pub struct Frame {
    /// The caller's place in [`Samples::frames`].
    pub caller: Option<u32>,
    /// A place in [`Samples::names`].
    pub name: u32,
    /// The time in it and in nothing that it called.
    pub own_s: f32,
}

impl From<(Option<u32>, u32, f32)> for Frame {
    fn from((caller, name, own_s): (Option<u32>, u32, f32)) -> Self {
        Self { caller, name, own_s }
    }
}

impl From<Frame> for (Option<u32>, u32, f32) {
    fn from(frame: Frame) -> Self {
        (frame.caller, frame.name, frame.own_s)
    }
}

impl Samples {
    /// Whether every frame has a name, an earlier caller and a time. A file that was read may not.
    pub fn is_consistent(&self) -> bool {
        self.frames.iter().enumerate().all(|(place, frame)| {
            frame.caller.is_none_or(|caller| (caller as usize) < place)
                && (frame.name as usize) < self.names.len()
                && (0.0..f32::INFINITY).contains(&frame.own_s)
        })
    }

    /// The names from the frame at `place` up to its outermost caller.
    pub fn stack(&self, place: usize) -> impl Iterator<Item = &str> {
        let caller = |frame: &&Frame| self.frames.get(frame.caller? as usize);
        std::iter::successors(self.frames.get(place), caller)
            .map(|frame| self.names[frame.name as usize].0.as_str())
    }
}
