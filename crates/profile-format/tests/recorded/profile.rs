use std::fs;

use profile_format::Document;
use profile_format::profile::{Profile, Role};

#[test]
fn version_1_reads_and_is_what_this_release_writes() {
    let sample = crate::sample("v1.profile.json");
    let profile = Profile::load(&sample).unwrap();
    assert_eq!(profile.regions[1].role, Some(Role::DeviceWait));
    assert_eq!(profile.locations[0].paths[1].max_s, 0.375);
    let folder = tempfile::tempdir().unwrap();
    let saved = fs::read_to_string(profile.save(folder.path()).unwrap()).unwrap();
    assert_eq!(saved, fs::read_to_string(sample).unwrap().trim_end());
}
