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
    let [saved, stored] = [saved, fs::read_to_string(sample).unwrap()]
        .map(|text| serde_json::from_str::<serde_json::Value>(&text).unwrap());
    assert_eq!(saved["version"], stored["version"]);
    for (key, value) in stored["data"].as_object().unwrap() {
        assert_eq!(&saved["data"][key], value, "{key}");
    }
    document
}

#[test]
fn the_present_versions_read_and_are_what_this_release_writes() {
    let profile: Profile = reread("v2.profile.json");
    assert!(profile.samples.unwrap().is_consistent() && !profile.mpi.unwrap().exchanges.is_empty());
    assert_eq!(reread::<Study>("v1.study.json").rounds[0].trials.len(), 3);
    let conditions = reread::<Study>("v1-conditions.study.json").conditions;
    assert_eq!(conditions.calibration.unwrap().messages[0].by_size.len(), 3);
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
fn version_1_of_a_profile_reads_with_its_details_and_without_them() {
    let first = Profile::load(&crate::sample("v1.profile.json")).unwrap();
    assert_eq!(first.regions[1].role, Some(Role::DeviceWait));
    assert_eq!((first.running_s(), first.locations[0].paths[1].max_s), (2.5, 0.375));

    let second = Profile::load(&crate::sample("v1-details.profile.json")).unwrap();
    assert_eq!((second.running_s(), &second.locations[0].paths), (2.0, &first.locations[0].paths));
    assert_eq!(second.ending.to_string(), "it was stopped by SIGTERM");
    assert_eq!(second.regions[1].kind, Some(RegionKind::Collective));
    assert_eq!(second.warnings[0], Warning { cause: Cause::ThreadEnding, count: 1 });
    assert_eq!(second.warnings[1].cause.kind(), "timeline_write");
}

#[test]
fn version_1_of_a_profile_keeps_its_mpi_calls() {
    let path = crate::sample("v1-mpi.profile.json");
    let stored: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let (stored, calls) = (&stored["details"]["mpi"], Profile::load(&path).unwrap().mpi.unwrap());
    assert_eq!(serde_json::to_value(&calls.peers).unwrap(), stored["peers"]);
    assert_eq!(serde_json::to_value(&calls.call_sites).unwrap(), stored["call_sites"]);
    assert_eq!(
        calls.exchanges[0].messages[0].ordinal,
        stored["exchanges"][0]["messages"][0]["last_ordinal"]
    );
}

#[test]
fn causes_and_fields_of_a_later_release_are_passed_over() {
    let sample = fs::read_to_string(crate::sample("v2.profile.json")).unwrap();
    let later = sample.replace(
        r#""warnings":[]"#,
        r#""new":[1],"warnings":[{"cause":{"kind":"new"},"count":1}]"#,
    );
    let profile =
        Profile::from_json(later.replace(r#""finished""#, r#""new""#).as_bytes()).unwrap();
    assert_eq!((profile.ending, &profile.warnings[0].cause), (Ending::Unknown, &Cause::Unknown));
}
