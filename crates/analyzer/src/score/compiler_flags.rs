//! GCC's flags that would remove the hooks of the functions that a filter excludes.
//!
//! GCC looks for each entry anywhere in a file's path or a function's name, and gfortran leaves the
//! module out of that name. So an entry is listed only if it is part of nothing that is kept.

use std::collections::BTreeSet;

use profile_format::profile::{Profile, Region, RegionKind};

/// `excluded` has the names that the new filter adds to those that the profiles' own left out.
pub(super) fn of(profiles: &[&Profile], excluded: &BTreeSet<&str>) -> Vec<String> {
    let (mut kept, mut dropped) = (BTreeSet::new(), BTreeSet::new());
    let is_hooked = |region: &&Region| region.kind == Some(RegionKind::Function);
    for profile in profiles {
        for region in profile.regions.iter().filter(is_hooked) {
            let side = if excluded.contains(&*region.name) { &mut dropped } else { &mut kept };
            side.insert((region.name.as_str(), region.file.as_deref()));
        }
        for region in profile.filter.iter().flat_map(|filter| &filter.excluded).filter(is_hooked) {
            dropped.insert((region.name.as_str(), region.file.as_deref()));
        }
    }
    let kept_files = BTreeSet::from_iter(kept.iter().filter_map(|&(_, file)| file));

    let (mut files, mut functions) = (BTreeSet::new(), BTreeSet::new());
    for (name, file) in dropped {
        let file = file.and_then(|file| file.rsplit('/').next()).filter(|file| is_plain(file));
        if let Some(file) = file.filter(|file| !kept_files.iter().any(|kept| kept.contains(file))) {
            files.insert(file);
            continue;
        }
        let bare = bare_name(name);
        if is_plain(bare) && !kept.iter().any(|(kept, _)| kept.contains(bare)) {
            functions.insert(bare);
        }
    }
    let lists =
        [("file", files), ("function", functions)].into_iter().filter(|(_, list)| !list.is_empty());
    lists
        .map(|(kind, list)| {
            format!("-finstrument-functions-exclude-{kind}-list={}", Vec::from_iter(list).join(","))
        })
        .collect()
}

/// Without its module, class, return type, template arguments and parameters.
fn bare_name(name: &str) -> &str {
    let head = name.split('(').next().unwrap_or(name);
    let last = head.rsplit([':', ' ']).next().unwrap_or(head);
    last.split('<').next().filter(|&it| it != "operator").unwrap_or_default()
}

/// Whether neither a shell nor GCC's list would take it apart.
fn is_plain(entry: &str) -> bool {
    !entry.is_empty() && entry.chars().all(|it| it.is_ascii_alphanumeric() || "_.-".contains(it))
}
