//! What could not be kept. It is counted where it happens, and handed to the recorder at a save.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::warning::Cause;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Loss {
    CallSite,
    Peer,
    Request,
    TooManyRequests,
    Exchange,
    TooManyExchanges,
    TooManyMessages,
    ClockAlignment,
    /// A transfer with a process of another `MPI_COMM_WORLD`.
    Foreign,
}

const ALL: [Loss; 9] = {
    use Loss::*;
    [
        CallSite,
        Peer,
        Request,
        TooManyRequests,
        Exchange,
        TooManyExchanges,
        TooManyMessages,
        ClockAlignment,
        Foreign,
    ]
};

static UNREPORTED: [AtomicU64; ALL.len()] = [const { AtomicU64::new(0) }; ALL.len()];

impl Loss {
    #[cold]
    pub(crate) fn count(self) {
        UNREPORTED[self as usize].fetch_add(1, Relaxed);
    }

    /// Takes `bytes` of `TRACE_MEMORY`, or counts this loss.
    #[cold]
    pub(crate) fn unless_room_for(self, bytes: usize) -> Option<()> {
        // The unit tests have no recording, and so no bound.
        let has_room = cfg!(test) || region_recorder::take_memory(bytes);
        if !has_room {
            self.count();
        }
        has_room.then_some(())
    }

    fn cause(self) -> Cause {
        let memory = |section: &str| Cause::SectionMemory { section: section.to_owned() };
        let worded = |message: &str| Cause::Adapter { message: message.to_owned() };
        match self {
            Self::CallSite => memory("MPI call sites"),
            Self::Peer => memory("messages by peer"),
            Self::Request => memory("MPI requests"),
            Self::Exchange => memory("repeated exchanges"),
            Self::TooManyRequests => worded(
                "More than 131,072 MPI requests were under way, so some receives are missing from \
                 the traffic and the timeline. Check that the program completes or frees each one.",
            ),
            Self::TooManyExchanges => worded(
                "The program repeats so many different sets of messages that the later ones are \
                 not listed as exchanges. They do count in the traffic.",
            ),
            Self::TooManyMessages => worded(
                "A rank started more than 1,024 messages before it had completed them all. Such \
                 sets are not listed as exchanges. They do count in the traffic.",
            ),
            Self::ClockAlignment => worded(
                "Not every rank wrote a timeline into this launch's folder, so the timelines rest \
                 on the hosts' own clocks. Give all ranks mpi-record, TRACE=trace (mpirun -x \
                 TRACE) and a TRACE_DIR that all hosts share.",
            ),
            Self::Foreign => worded(
                "Messages to and from processes outside MPI_COMM_WORLD, such as spawned ones, are \
                 left out of the traffic. Their calls are timed.",
            ),
        }
    }
}

pub(crate) fn report() {
    for loss in ALL {
        match UNREPORTED[loss as usize].swap(0, Relaxed) {
            0 => {}
            count => region_recorder::warn(loss.cause(), count),
        }
    }
}
