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
    pub(crate) fn has_room_for(self, bytes: usize) -> bool {
        let has_room = region_recorder::take_memory(bytes);
        if !has_room {
            self.count();
        }
        has_room
    }

    fn cause(self) -> Cause {
        let memory = |section: &str| Cause::SectionMemory { section: section.to_owned() };
        match self {
            Self::CallSite => memory("MPI call sites"),
            Self::Peer => memory("messages by peer"),
            Self::Request => memory("MPI requests"),
            Self::Exchange => memory("repeated exchanges"),
            Self::TooManyRequests => Cause::OpenRequests,
            Self::TooManyExchanges => Cause::ManyRounds,
            Self::TooManyMessages => Cause::LargeRounds,
            Self::ClockAlignment => Cause::ClocksApart,
            Self::Foreign => Cause::ForeignPeers,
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
