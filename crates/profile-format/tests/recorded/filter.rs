use std::path::Path;

use profile_format::filter::{Error, Filter, Subject, pattern_for};
use proptest::prelude::*;
use serde_json::Value;

fn excludes(filter: &Filter, name: &str) -> bool {
    filter.judge(&Subject::new(name)).is_excluded()
}

#[test]
fn verdicts_are_score_ps() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("filter-cases.json")).unwrap();
    assert_eq!(cases.len(), 82);
    for case in cases {
        let text = |key: &str| case[key].as_str();
        let subject =
            Subject::new(text("region").unwrap()).file(text("file")).mangled(text("mangled"));
        let verdict = match Filter::parse(text("filter").unwrap().as_bytes()) {
            Ok(filter) if filter.judge(&subject).is_excluded() => "excluded",
            Ok(_) => "kept",
            Err(_) => "error",
        };
        assert_eq!(verdict, case["expected"], "{case}");
    }
}

#[test]
fn real_filters_read() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/filters");
    if !corpus.exists() {
        return eprintln!("skipped: there is no corpus at {}", corpus.display());
    }
    for (file, region, excluded) in [
        ("fds-allowlist.filt", "mass.density_", false),
        ("fds-allowlist.filt", "mass.other_", true),
        ("libwrap-fftw3.filter", "fftw_init_threads", true),
        ("libwrap-gmp-all-comments.filter", "main", false),
        ("libwrap-qimage.filter", "QImage::width", false),
        ("llamacpp-scorep-score-generated.filter", "main", false),
        ("readex-kripke-icc.filt", "CmdLine::atEnd", true),
        ("readex-minimd-mangled.filt", "_Z6randomPi", true),
        ("readex-npb-unescaped-spaces.filt", "parallel", true),
        ("readex-openfoam-large.filt", "_ZL18jenkins_hashlittlePKvmj", true),
    ] {
        assert_eq!(
            excludes(&Filter::load(&corpus.join(file)).unwrap(), region),
            excluded,
            "{file}"
        );
    }
}

#[test]
fn errors_give_the_line_however_lines_end() {
    for end in ["\n", "\r\n", "\r"] {
        let text = ["# note", "SCOREP_FILE_NAMES_BEGIN", "", "EXCLUDE MANGLED a.c"].join(end);
        let error = Filter::parse(text.as_bytes()).unwrap_err().to_string();
        assert_eq!(error, "line 4: `MANGLED` belongs in a region block");
    }
    for text in [&b"S\0C\0"[..], b"SCOREP_REGION_NAMES_BEGIN EXCLUDE a\xa0b"] {
        assert!(Filter::parse(text).unwrap_err().to_string().contains("save the filter as UTF-8"));
    }
    assert!(matches!(Filter::load(Path::new("/dev/zero")), Err(Error::TooLarge)));
}

#[test]
fn a_filter_means_what_it_looks_like() {
    let clean = "SCOREP_REGION_NAMES_BEGIN\n# note\nEXCLUDE halo::* mesh::µ\nINCLUDE halo::pack\n";
    let utf_16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(order).collect()
    };
    let rules = |text: &[u8]| {
        let filter = Filter::parse(text).unwrap();
        Vec::from_iter(filter.rules().iter().map(|rule| format!("{} {rule}", rule.line())))
    };
    let saved: [Vec<u8>; 7] = [
        clean.replace(' ', "\u{a0}").into(),
        clean.replace(' ', "\u{3000}\u{202f}").into(),
        clean.replace("::", "::\u{200b}").into(),
        clean.replace('\n', "\u{2028}\u{feff}").into(),
        clean.bytes().map(|byte| if byte == b't' { 0xe9 } else { byte }).collect(),
        utf_16(u16::to_le_bytes),
        utf_16(u16::to_be_bytes),
    ];
    for text in saved {
        assert_eq!(
            rules(&text),
            ["3 EXCLUDE halo::*", "3 EXCLUDE mesh::µ", "4 INCLUDE halo::pack"]
        );
    }
}

#[test]
fn a_written_pattern_has_no_control_characters() {
    let name = "a\x1b[2J\u{9b}\u{fffd}\n";
    let text = format!("SCOREP_REGION_NAMES_BEGIN EXCLUDE {}", pattern_for(name));
    assert!(!text.contains(char::is_control));
    assert!(excludes(&Filter::parse(text.as_bytes()).unwrap(), name));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_written_pattern_matches_its_name_alone(name in r"[a-cµ:*?\[\]\\# \t!^\u{a0}\u{200b}-]{1,8}|INCLUDE") {
        let text = format!("SCOREP_REGION_NAMES_BEGIN EXCLUDE {} # note\n", pattern_for(&name));
        let filter = Filter::parse(text.as_bytes()).unwrap();
        prop_assert!(excludes(&filter, &name));
        for other in [format!("{name}x"), name.chars().skip(1).chain(['x']).collect()] {
            prop_assert!(!excludes(&filter, &other));
        }
    }
}
