//! Whether the ranks had their cores while they were timed.

use std::time::Instant;

use job_env::usage::QueueTimes;
use profile_format::conditions::CpuWait;

use crate::terminal;
use crate::world::World;

/// Measures from its start.
pub(crate) struct Meter {
    began: Instant,
    before: QueueTimes,
}

impl Meter {
    pub(crate) fn start() -> Self {
        Self { before: QueueTimes::now(), began: Instant::now() }
    }

    /// Nothing where the kernel does not say.
    pub(crate) fn read(&self) -> Option<CpuWait> {
        let waited_s = QueueTimes::now().longest_since(&self.before)?.as_secs_f64();
        Some(CpuWait { elapsed_s: self.began.elapsed().as_secs_f64(), waited_s })
    }
}

/// Collective. Whether any rank had to share its cores, of which it warns.
pub(crate) fn warn_if_busy(world: &World, own: Option<CpuWait>) -> bool {
    let own = own.filter(|own| own.is_busy());
    let (ranks, worst) =
        (world.sum(u32::from(own.is_some())), world.max(own.map_or(0.0, CpuWait::share)));
    if ranks > 0 {
        terminal::warn(
            world,
            format_args!(
                "busy: {ranks} of {} ranks waited for a core, for up to {:.0}% of the timed \
                 rounds, so these times are too long and their differences unreliable. Give every \
                 thread a core of its own, on nodes that run nothing else",
                world.size(),
                100.0 * worst
            ),
        );
    }
    ranks > 0
}
