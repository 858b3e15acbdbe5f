//! hypre's phases. From 2.29 on it marks its levels and their steps too, for a GPU's profiler.

use std::ffi::{c_char, c_void};

use super::Ranges;
use crate::host::interposed::interpose;
use crate::host::regions::{self, NamedRegions};
use crate::own_regions::text;

static REGIONS: NamedRegions = NamedRegions::new("hypre::");

thread_local!(static RANGES: Ranges = const { Ranges::new(Vec::new()) });

type Object = *mut c_void;

fn within<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let key = REGIONS.enter(name.as_bytes());
    let outcome = work();
    regions::leave(key);
    outcome
}

interpose!(in c"hypre_BoomerAMGCreate", fn hypre_BoomerAMGSetup(amg: Object, a: Object, f: Object, u: Object) with next {
    within("BoomerAMGSetup", next)
});

interpose!(in c"hypre_BoomerAMGCreate", fn hypre_BoomerAMGSolve(amg: Object, a: Object, f: Object, u: Object) with next {
    within("BoomerAMGSolve", next)
});

interpose!(in c"hypre_BoomerAMGCreate", fn hypre_BoomerAMGCycle(amg: Object, f: Object, u: Object) with next {
    within("BoomerAMGCycle", next)
});

interpose!(in c"hypre_GpuProfilingPopRange", fn hypre_GpuProfilingPushRange(name: *const c_char) with next {
    // SAFETY: hypre passes a C string.
    let name = unsafe { text(name) };
    crate::libraries::push(&RANGES, name.and_then(|name| REGIONS.enter(name.to_bytes())));
    next()
});

interpose!(in c"hypre_GpuProfilingPushRange", fn hypre_GpuProfilingPopRange() with next {
    crate::libraries::pop(&RANGES);
    next()
});
