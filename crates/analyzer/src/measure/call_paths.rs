//! What each call path of a profile is spent on.

use profile_format::profile::Profile;
use profile_format::profile::RegionKind;
use profile_format::profile::{CallPath, Location};

use crate::model::Category;

/// The span of one product in spmv-core.
pub(super) const PRODUCT_REGION: &str = "spmv::product";

/// For profiles that do not say what kind each region is, such as Score-P's.
const START_UP_REGIONS: [&str; 5] =
    ["MPI_Init", "MPI_Init_thread", "MPI_Finalize", "MPI_Session_init", "MPI_Session_finalize"];

/// Each path of `location` with its category. A region without a role takes its caller's, and
/// whatever start-up calls is start-up.
pub(super) fn categorised<'a>(
    Profile { profile, details }: &'a Profile,
    location: &'a Location,
) -> impl Iterator<Item = (&'a CallPath, Category)> {
    let mut categories = Vec::with_capacity(location.paths.len());
    location.paths.iter().map(move |path| {
        let region = &profile.regions[path.region as usize];
        let outer = path.parent.map_or(Category::NoRole, |parent| categories[parent as usize]);
        let kind = details.as_ref().and_then(|it| *it.region_kinds.get(path.region as usize)?);
        let category = match region.role {
            _ if matches!(kind, Some(RegionKind::Startup | RegionKind::Shutdown)) => {
                Category::StartUp
            }
            _ if details.is_none() && START_UP_REGIONS.contains(&region.name.as_str()) => {
                Category::StartUp
            }
            Some(_) if outer != Category::StartUp => Category::of(region.role),
            _ => outer,
        };
        categories.push(category);
        (path, category)
    })
}
