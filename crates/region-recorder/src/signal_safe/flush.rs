//! How the program's threads, and its signal handlers, call the saver.

use std::io;
use std::os::unix::net::UnixDatagram;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::shared::sync::wait_until;

#[derive(Debug)]
pub(crate) struct FlushSignal {
    sender: UnixDatagram,
    receiver: UnixDatagram,
    /// A forked child has the sockets but no saver.
    process: u32,
    requested: AtomicU64,
    /// All ones once the saver has ended.
    served: AtomicU64,
    /// Whether a save is waiting for a pause to end.
    is_overdue: AtomicBool,
    is_closed: AtomicBool,
}

impl FlushSignal {
    pub(crate) fn new() -> io::Result<Self> {
        let (sender, receiver) = UnixDatagram::pair()?;
        sender.set_nonblocking(true)?;
        Ok(Self {
            sender,
            receiver,
            process: std::process::id(),
            requested: 0.into(),
            served: 0.into(),
            is_overdue: false.into(),
            is_closed: false.into(),
        })
    }

    pub(crate) fn has_saver(&self) -> bool {
        self.process == std::process::id()
    }

    /// Has the timeline's buffers emptied. It never blocks.
    pub(crate) fn wake(&self) {
        // A full queue wakes the saver just as well.
        let _ = self.sender.send(&[0]);
    }

    /// Has everything saved, and waits for that. A signal handler may call it.
    pub(crate) fn save(&self, patience: Duration) {
        if self.has_saver() {
            let request = self.requested.fetch_add(1, SeqCst) + 1;
            self.wake();
            wait_until(patience, || self.served.load(SeqCst) >= request);
        }
    }

    pub(crate) fn wake_if_overdue(&self) {
        if self.is_overdue.load(Relaxed) {
            self.wake();
        }
    }

    /// The next save is the last.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.wake();
    }
}

/// The saver's side.
impl FlushSignal {
    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(SeqCst)
    }

    /// The latest request for a save, unless it has been served.
    pub(crate) fn pending(&self) -> Option<u64> {
        Some(self.requested.load(SeqCst)).filter(|&request| request > self.served.load(SeqCst))
    }

    pub(crate) fn serve(&self, request: u64) {
        self.served.store(request, SeqCst);
    }

    pub(crate) fn set_overdue(&self, is_overdue: bool) {
        self.is_overdue.store(is_overdue, Relaxed);
    }

    /// Returns whether it was woken before the time was up.
    pub(crate) fn wait(&self, time: Duration) -> bool {
        let timeout = Some(time.max(Duration::from_millis(1)));
        self.receiver.set_read_timeout(timeout).and_then(|()| self.receiver.recv(&mut [0])).is_ok()
    }
}
