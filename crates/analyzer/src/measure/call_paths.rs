//! What each call path of a profile is spent on.

use profile_format::profile::{CallPath, Location, Profile, RegionKind};

use crate::model::Category;

/// The span of one product in spmv-core.
pub(super) const PRODUCT_REGION: &str = "spmv::product";

/// Each path of `location` with its category. A region without a role takes its caller's, and
/// whatever start-up calls is start-up.
pub(super) fn categorised<'a>(
    profile: &'a Profile,
    location: &'a Location,
) -> impl Iterator<Item = (&'a CallPath, Category)> {
    let mut categories = Vec::with_capacity(location.paths.len());
    location.paths.iter().map(move |path| {
        let region = &profile.regions[path.region as usize];
        let outer = path.parent.map_or(Category::NoRole, |parent| categories[parent as usize]);
        let category = match region.role {
            _ if region.kind.is_some_and(RegionKind::is_apart) => Category::StartUp,
            Some(_) if outer != Category::StartUp => Category::of(region.role),
            _ => outer,
        };
        categories.push(category);
        (path, category)
    })
}
