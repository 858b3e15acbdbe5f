//! The same matrix, however it was packed or saved.

use super::{BANNER, assert_refused, gzip, read, read_split};

fn market(value: f64) -> String {
    format!("{BANNER}2 2 2\n1 1 {value}\n2 1 -1\n")
}

const BOEING: &str = "Title\n3 1 1 1\nRUA 2 2 2 0\n(3I2) (2I2) (2F4.1)\n 1 3 3\n 1 2\n 3.0-1.0\n";

fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn packing_and_saving_change_nothing() {
    for text in [&market(3.0), BOEING] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let (start, end) = text.split_at(50);
        let files = [
            marked.clone().into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.replace('\n', "\r").into_bytes(),
            text.replace(' ', "\u{a0}").into_bytes(),
            format!("\n\n{}", text.trim_end()).into_bytes(),
            gzip(gzip(text)),
            [gzip(start), gzip(end)].concat(),
            tar(&[("README", "Words."), ("only.dat", text)]),
            gzip(tar(&[("a/a_b.mtx", &market(7.0)), ("a/a.txt", "% Notes"), ("a/a.mtx", text)])),
        ];
        for (case, file) in files.iter().enumerate() {
            assert_eq!(read(file), Ok([((0, 0), 3.0), ((1, 0), -1.0)].into()), "case {case}");
        }
    }
}

#[test]
fn an_archive_must_say_which_file_is_the_matrix() {
    assert_refused(tar(&[("x.mtx", &market(1.0)), ("y.rb", BOEING)]), "several matrices");
    assert_refused(tar(&[("x.txt", "Words.")]), "holds no Matrix Market");
}

#[test]
fn damaged_compression_is_never_read_as_a_matrix() {
    let padding = "\n".repeat(1 << 17);
    let contents = [
        (market(3.0) + &padding).into_bytes(),
        (BOEING.to_owned() + &padding).into_bytes(),
        tar(&[("a/a.mtx", &market(3.0)), ("a/a_b.mtx", &padding)]),
    ];
    for content in contents {
        let mut file = gzip(content);
        let checksum = file.len() - 8;
        file[checksum] ^= 1;
        for damaged in [&file[..], &file[..checksum - 4]] {
            let message = read_split(damaged, 2, 1 << 12).unwrap_err().to_string();
            assert!(message.contains("cannot be read"), "{message}");
        }
    }
}

#[test]
fn a_small_gzip_of_endless_entries_or_comments_is_refused_early() {
    // Gzip files may follow each other. These inflate to 8 GiB, which would take minutes to read.
    let endless = |head: &str, line: &str| {
        [gzip(format!("{BANNER}{head}")), gzip(line.repeat((1 << 20) / line.len())).repeat(8192)]
            .concat()
    };
    let comment = format!("%{}\n", " ".repeat(1022));
    for (file, expected) in [
        (endless("1 1 1\n", "1 1 1\n"), "line 4: too many entries: the file has over 1048577"),
        (endless("1 1 1\n1 1 1\n", &comment), "over the limit of 64 MiB"),
        (endless("", &comment), "over the limit of 64 MiB"),
    ] {
        let message = read_split(file, 1, 1 << 18).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
