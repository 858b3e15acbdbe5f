//! When a rank dies, the others wait for it until they are killed. That wait is no communication.

use profile_format::Ending;
use profile_format::profile::Profile;
use profile_format::samples::Activity;

/// Moves what each survivor's last call took after the first death to its shut-down.
pub(crate) fn set_last_waits_apart(profiles: &mut [Profile]) {
    let end_s = |profile: &Profile| 1e-9 * profile.began_ns as f64 + profile.elapsed_s;
    let has_died = |profile: &&Profile| {
        !matches!(profile.ending, Ending::Started | Ending::Running | Ending::Finished)
    };
    let Some(death_s) = profiles.iter().filter(has_died).map(end_s).reduce(f64::min) else {
        return;
    };
    for profile in profiles {
        let overhang_s = end_s(profile) - death_s;
        if overhang_s > 0.0 {
            shorten_last_wait(profile, overhang_s);
        }
    }
}

fn shorten_last_wait(profile: &mut Profile, overhang_s: f64) {
    let (Some(thread), Some(mpi)) = (profile.locations.first_mut(), &mut profile.mpi) else {
        return;
    };
    // Callers come first, so the last open path is the innermost.
    let Some(innermost) = thread.paths.iter().rposition(|path| path.open_s.is_some()) else {
        return;
    };
    let region = &profile.regions[thread.paths[innermost].region as usize];
    if region.role.is_none() {
        return;
    }
    let cut_s = overhang_s.min(thread.paths[innermost].open_s.unwrap_or(0.0));
    let shorten = |time_s: &mut f64| *time_s = (*time_s - cut_s).max(0.0);

    shorten(&mut thread.paths[innermost].exclusive_s);
    for path in thread.paths.iter_mut().filter(|path| path.open_s.is_some()) {
        shorten(&mut path.inclusive_s);
    }
    if let Some(site) =
        mpi.call_sites.iter_mut().find(|it| it.open_s.is_some() && it.call == region.name)
    {
        shorten(&mut site.time_s);
    }
    if let Some(samples) = &mut profile.samples {
        let wanted = (region.name.clone(), Activity::Mpi);
        let frames =
            samples.frames.iter_mut().filter(|it| samples.names[it.name as usize] == wanted);
        if let Some(longest) = frames.max_by(|a, b| a.own_s.total_cmp(&b.own_s)) {
            longest.own_s = (longest.own_s - cut_s as f32).max(0.0);
        }
    }
    profile.shutdown_s += cut_s;
}
