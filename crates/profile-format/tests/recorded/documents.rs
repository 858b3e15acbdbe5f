use std::fs;

use profile_format::formats::Comparison;
use profile_format::profile::{Profile, Role};
use profile_format::study::Study;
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
