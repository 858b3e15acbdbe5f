use std::fs;

use profile_format::Ending;
use profile_format::formats::Comparison;
use profile_format::profile::RegionKind;
use profile_format::profile::{Profile, Role};
use profile_format::study::Study;
use profile_format::warning::{Cause, Warning};
use profile_format::{Document, Error};

/// Reads a sample, and checks that nothing of it is lost by writing it again.
fn reread<D: Document>(name: &str) -> D {
    let sample = crate::sample(name);
    let document = D::load(&sample).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let saved = fs::read_to_string(document.save(folder.path()).unwrap()).unwrap();
    assert_eq!(saved, fs::read_to_string(sample).unwrap().trim_end());
    document
}

#[test]
fn version_1_reads_and_is_what_this_release_writes() {
    let profile: Profile = reread("v1.profile.json");
    assert_eq!(profile.regions[1].role, Some(Role::DeviceWait));
    assert_eq!(profile.locations[0].paths[1].max_s, 0.375);
    assert_eq!(reread::<Study>("v1.study.json").rounds[0].trials.len(), 3);
    assert_eq!(reread::<Comparison>("v1.formats.json").formats[0].name, "HLL");
}

#[test]
fn a_cut_a_later_version_and_another_kind_are_told_apart() {
    let sample = fs::read(crate::sample("v1.study.json")).unwrap();
    assert!(matches!(Study::from_json(&sample[..sample.len() / 2]), Err(Error::CutOff)));
    let later = br#"{"haloscope": "study", "version": 2, "data": []}"#;
    assert!(matches!(Study::from_json(later), Err(Error::Newer { found: 2, known: 1 })));
    assert!(Profile::from_json(&sample).unwrap_err().to_string().contains("it holds a study"));
}

#[test]
fn a_profile_reads_with_its_details_and_without_them() {
    let first: Profile = reread("v1.profile.json");
    assert_eq!((first.running_s(), &first.details), (2.5, &None));
    assert_eq!(Profile::load(&crate::sample("v1-details.profile.json")).unwrap(), first.profile);

    let full: Profile = reread("v1-details.profile.json");
    assert_eq!(full.running_s(), 2.0);
    let details = full.details.unwrap();
    assert_eq!(details.ending.to_string(), "it was stopped by SIGTERM");
    assert_eq!(details.region_kinds, [None, Some(RegionKind::Collective)]);
    assert_eq!(details.warnings[0], Warning { cause: Cause::ThreadEnding, count: 1 });
    assert_eq!(details.warnings[1].cause.kind(), "timeline_write");
}

#[test]
fn what_a_later_release_adds_to_the_details_is_passed_over_unless_their_version_rises() {
    let sample = fs::read_to_string(crate::sample("v1-details.profile.json")).unwrap();
    let later = sample.replace("thread_ending", "new").replace(r#""signal""#, r#""new""#);
    let later = later.replace(r#""emulated""#, r#""new":[1],"emulated""#);
    let details = Profile::from_json(later.as_bytes()).unwrap().details.unwrap();
    assert_eq!((details.ending, &details.warnings[0].cause), (Ending::Unknown, &Cause::Unknown));

    let newer = sample.replace(r#""details":{"version":1"#, r#""details":{"version":2"#);
    assert!(matches!(Profile::from_json(newer.as_bytes()), Err(Error::Newer { found: 2, .. })));
}
