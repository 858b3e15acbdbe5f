//! The results that users already have: PSBLAS's printout and Score-P's profiles.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crate::made_up::Plan;
use crate::*;

fn printout(head: &str, with_setup: bool) -> String {
    let block = |(name, setup_s, product_s): (&str, f64, f64)| {
        let setup =
            if with_setup { format!("  setup time [s]  : {setup_s:.5E}\n") } else { String::new() };
        format!(
            "\nSpMV benchmark\n  gpu matrix fmt   : HLG\n  matrix file     : /data/Geo_1438.mtx\n  repetitions     : 50\n  \
             comm backend    : {name}\n  total time [s]  : {:.5E}\n  avg time   [s]  : {product_s:.5E}\n{setup}",
            50.0 * product_s
        )
    };
    head.to_owned() + &[("P2P", 1e-3, 5e-4), ("MPI_PUT", 11e-3, 4e-4)].map(block).concat()
}

pub(crate) fn write(path: PathBuf, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// Two ranks run main(10 s) → {solve(6 s) → MPI_Wait(2 s), a<b>(1 s)}; the second has a GPU.
/// It is big-endian, with a gzipped anchor.
fn cubex() -> Vec<u8> {
    cubex_with(|rows| [&b"CUBEX.DATA"[..], rows].concat())
}

/// The rows compressed, with their streams and their entries in two other orders.
fn compressed(rows: &[u8]) -> Vec<u8> {
    let (mut table, mut streams) = (Vec::new(), Vec::new());
    for (place, row) in rows.chunks(24).enumerate().rev() {
        let mut stream = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        stream.write_all(row).unwrap();
        let stream = stream.finish().unwrap();
        table.push([24 * place, streams.len(), stream.len()].map(|it| (it as u64).to_be_bytes()));
        streams.extend(stream);
    }
    table.swap(0, 2);
    [b"ZCUBEX.DATA", &4u64.to_be_bytes()[..], table.as_flattened().as_flattened(), &streams]
        .concat()
}

/// `store` makes a metric's file from its rows.
fn cubex_with(store: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let metric = |id, kind, name, dtype| {
        format!(
            r#"<metric id="{id}" type="{kind}"><uniq_name>{name}</uniq_name><dtype>{dtype}</dtype></metric>"#
        )
    };
    let regions = ["main", "solve", "MPI_Wait", "a&lt;b&gt;"].into_iter().enumerate();
    let regions: String = regions
        .map(|(id, name)| format!(r#"<region id="{id}"><name>{name}</name></region>"#))
        .collect();
    let group = |id, kind, location| {
        format!(
            r#"<locationgroup><rank>{id}</rank><type>{kind}</type><location Id="{id}"><name>{location}</name><type>{location}</type></location></locationgroup>"#
        )
    };
    let anchor = [
        "<cube><metrics>",
        &metric(7, "EXCLUSIVE", "visits", "UINT64"),
        &metric(0, "INCLUSIVE", "time", "DOUBLE"),
        "</metrics><program>",
        &regions,
        r#"<cnode calleeId="0"><cnode calleeId="1"><cnode calleeId="2"/></cnode><cnode calleeId="3"/></cnode>"#,
        "</program><system><systemtreenode><name>node n1</name>",
        &group(0, "process", "thread"),
        &group(1, "process", "thread"),
        &group(2, "accelerator", "gpu"),
        "</systemtreenode></system></cube>",
    ];
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(anchor.concat().as_bytes()).unwrap();
    let index = [
        &b"CUBEX.INDEX\0\0\0\x01\0\0\x01"[..],
        [4_u32, 0, 1, 2, 3].map(u32::to_be_bytes).as_flattened(),
    ]
    .concat();
    let data = |rows: [[u64; 3]; 4]| {
        store(&Vec::from_iter(rows.as_flattened().iter().flat_map(|value| value.to_be_bytes())))
    };
    let visits = data([[1, 1, 0], [5, 5, 0], [50, 50, 0], [3, 3, 9]]);
    let time = data(
        [[10.0, 10.0, 0.5], [6.0, 6.0, 0.0], [1.0, 1.0, 0.5], [2.0, 2.0, 0.0]]
            .map(|row| row.map(f64::to_bits)),
    );
    tar_of(&[
        ("7.index", &index),
        ("7.data", &visits),
        ("0.index", &index),
        ("0.data", &time),
        ("anchor.xml", &gzip.finish().unwrap()),
    ])
}

fn tar_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(name, bytes) in members {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, bytes).unwrap();
    }
    tar.into_inner().unwrap()
}

#[test]
fn a_psblas_study_gives_times_and_a_profile_but_no_interval() {
    let dir = scratch();
    write(dir.path().join("2ranks/run.out"), printout("", true));
    write(dir.path().join("2ranks/scorep_profile/profile.cubex"), cubex());
    write(dir.path().join("2ranks/scorep_profile-20250101_1200_123456/profile.cubex"), cubex());
    write(dir.path().join("4ranks/run.out"), printout("", false).replace('\n', "\r\n"));
    let report = report(dir.path());
    let [two, four] = items(&report["runs"]) else { panic!("{report:#}") };
    assert_eq!([&two["ranks"], &four["ranks"]], [2, 4]);
    assert_eq!([&two["device"], &two["format"]], ["cuda", "HLG"]);
    assert_says(
        &two["answer"],
        "would pay off after about 100 products, but with one sample no interval can be given",
    );
    assert_says(&four["answer"], "no set-up time, so no interval can be given");
    let put = named(&four["backends"], "MPI_PUT");
    assert_eq!(put["product_s"], 4e-4);
    assert_eq!(put["break_even"]["verdict"], "unresolved");
    assert!(put["setup_s"].is_null() && put["exchange_s"].is_null() && put["verified"] == false);

    let solve = named(&two["regions"], "solve");
    assert_eq!([&solve["inclusive_s"], &solve["exclusive_s"]], [12.0, 8.0]);
    assert_eq!(named(&two["regions"], "MPI_Wait")["visits"], 100);
    assert_eq!(two["breakdown"][0]["mean"]["communication_share"], 0.2);
    assert_eq!(
        (&two["streams"][0]["name"], &two["streams"][0]["visits"]),
        (&"a<b>".into(), &9.into())
    );
}

#[test]
fn our_own_printout_counts_only_without_its_launch() {
    let dir = scratch();
    write(
        dir.path().join("2ranks/run.out"),
        printout("Haloscope 0.1.0\n  launch         : first\n  device : emulated\n", true),
    );
    let alone = &report(dir.path())["runs"][0];
    assert_eq!((&alone["source"], &alone["emulated"]), (&"psblas".into(), &true.into()));

    Plan::default().save(&dir.path().join("2ranks/scorep_profile"));
    let report = report(dir.path());
    assert_eq!(
        (items(&report["runs"]).len(), &report["runs"][0]["source"]),
        (1, &"haloscope".into())
    );
    assert!(items(&report["damage"]).is_empty());
}

#[test]
fn a_time_that_is_cut_off_is_not_read_as_another_number() {
    let (dir, text) = (scratch(), printout("", true));
    write(dir.path().join("2ranks/run.out"), &text[..text.rfind("E-").unwrap()]);
    let run = &report(dir.path())["runs"][0];
    assert!(named(&run["backends"], "MPI_PUT")["setup_s"].is_null() && run["complete"] == false);
}

#[test]
fn a_damaged_profile_is_named_beside_its_printout() {
    let whole = cubex();
    for damaged in [&whole[..0], &whole[..530], &whole[..2048], &[b'x'; 2000]] {
        let dir = scratch();
        write(dir.path().join("2ranks/run.out"), printout("", true));
        write(dir.path().join("2ranks/scorep_profile/profile.cubex"), damaged);
        let report = report(dir.path());
        assert_says(&report["damage"][0]["path"], "profile.cubex");
        assert_eq!(report["runs"][0]["complete"], false);
    }
}

#[test]
fn a_compressed_profile_gives_what_a_plain_one_does() {
    let [plain, compressed] = [cubex(), cubex_with(compressed)].map(|file| {
        let dir = scratch();
        write(dir.path().join("profile.cubex"), file);
        report(dir.path())["runs"][0]["call_tree"].take()
    });
    assert_eq!(plain, compressed);
    assert_eq!(plain[0]["mean_s"], 10.0);
}

#[test]
fn damaged_compressed_data_is_refused() {
    // The count of rows, and a row's place, its stream's offset and length, and its checksum.
    for from_start in [Some(18), Some(26), Some(34), Some(42), None] {
        let dir = scratch();
        let damaged = cubex_with(|rows| {
            let mut data = compressed(rows);
            let place = from_start.unwrap_or(data.len() - 1);
            data[place] ^= 0x41;
            data
        });
        write(dir.path().join("profile.cubex"), damaged);
        let said = complaint(&mut analyzer("report", dir.path()), 1);
        assert!(said.contains("compressed data is damaged"), "{said}");
    }
}

#[test]
fn a_metric_that_would_inflate_past_the_limit_is_refused_unread() {
    // 12,000 call nodes on as many threads have 1.07 GiB of values.
    let threads = String::from_iter((0..12_000).map(|id| format!(r#"<location Id="{id}"/>"#)));
    let anchor = format!(
        r#"<cube><metric id="0"><uniq_name>visits</uniq_name><dtype>UINT64</dtype></metric>
        <region id="0"><name>main</name></region>{}<locationgroup>{threads}</locationgroup></cube>"#,
        r#"<cnode calleeId="0"/>"#.repeat(12_000)
    );
    let dense_index = b"CUBEX.INDEX\0\0\0\x01\0\0\0";
    let members =
        [("anchor.xml", anchor.as_bytes()), ("0.index", dense_index), ("0.data", b"ZCUBEX.DATA")];
    let dir = scratch();
    write(dir.path().join("profile.cubex"), tar_of(&members));
    assert!(complaint(&mut analyzer("report", dir.path()), 1).contains("the limit of 1 GiB"));
}

#[test]
fn a_scalasca_folder_is_one_run_from_its_best_file() {
    let dir = scratch();
    for name in ["a/profile", "a/scout", "a/summary", "a/trace", "b/scout", "b/trace", "b/other"] {
        write(dir.path().join(format!("{name}.cubex")), cubex());
    }
    write(dir.path().join("b/profile.cubex"), "cut off");
    write(dir.path().join("a/scorep.score"), "");
    let report = report(dir.path());
    let files = items(&report["runs"]).iter().map(|run| run["launches"][0].as_str().unwrap());
    let files = Vec::from_iter(files.map(|file| Path::new(file).strip_prefix(&dir).unwrap()));
    assert_eq!(files, ["a/profile.cubex", "b/other.cubex", "b/scout.cubex"].map(Path::new));
    assert_eq!((items(&report["damage"]).len(), &report["complete"]), (1, &true.into()));
}

fn corpus_run(name: &str) -> Option<(PathBuf, Value)> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("../../../shared/corpus/cube/{name}.cubex"));
    if !file.exists() {
        eprintln!("skipped: {} is absent", file.display());
        return None;
    }
    let run = json(analyzer("report", &file).arg("--out").arg(scratch().path()))["runs"][0].take();
    Some((file, run))
}

#[test]
fn real_profiles_open() {
    for (name, ranks, roots) in [("btmz-p2-cubew48", 2, 1), ("sst-macro-p10", 10, 21)] {
        let Some((_, run)) = corpus_run(name) else { return };
        let is_root = |node: &&Value| node["depth"] == 0 && node["location"] == "main thread";
        assert_eq!(
            (&run["ranks"], items(&run["call_tree"]).iter().filter(is_root).count()),
            (&ranks.into(), roots)
        );
        assert!(
            items(&run["regions"])
                .iter()
                .all(|region| region["exclusive_s"].as_f64().unwrap() > -1e-9),
            "{name}"
        );
    }
}

#[test]
fn a_compressed_profile_of_score_p_1_opens() {
    let Some((_, run)) = corpus_run("mm-compressed") else { return };
    let sum = |key| items(&run["regions"]).iter().map(|it| it[key].as_f64().unwrap()).sum::<f64>();
    assert_near(&sum("exclusive_s").into(), 3.141e-5, 1e-3);
    assert_eq!(sum("visits"), 5.0);
}

/// Each call node's visits and its times on all threads, from one of Cube's own tables.
fn reference(table: &Path) -> Vec<(u64, Vec<f64>)> {
    let mut nodes: BTreeMap<u32, (u64, Vec<f64>)> = BTreeMap::new();
    for line in
        fs::read_to_string(table).unwrap().lines().skip(1).filter(|line| !line.trim().is_empty())
    {
        let fields =
            Vec::from_iter(line.split(',').take(4).map(|field| field.parse::<f64>().unwrap()));
        let (visits, times) = nodes.entry(fields[0] as u32).or_default();
        *visits += fields[2] as u64;
        times.push(fields[3]);
    }
    nodes.into_values().collect()
}

#[test]
fn real_profiles_agree_with_cubes_own_tables() {
    for name in ["time-p4", "blast-p64"] {
        let Some((file, run)) = corpus_run(name) else { return };
        let [exclusive, inclusive] =
            ["excl.csv", "incl.csv"].map(|table| reference(&file.with_extension(table)));
        let mut unmatched = items(&run["call_tree"]).to_vec();
        for ((visits, own), (_, times)) in exclusive.iter().zip(&inclusive) {
            let mean = |times: &[f64]| times.iter().sum::<f64>() / times.len() as f64;
            let [min, max] =
                [f64::min, f64::max].map(|pick| times.iter().copied().reduce(pick).unwrap());
            let expected = [
                ("min_s", min),
                ("mean_s", mean(times)),
                ("max_s", max),
                ("mean_exclusive_s", mean(own)),
            ];
            // The tables have six digits.
            let agrees = |node: &Value| {
                node["visits"] == *visits
                    && expected.iter().all(|(key, time)| {
                        (node[key].as_f64().unwrap() - time).abs() <= 1e-5 * time
                    })
            };
            let Some(place) = unmatched.iter().position(agrees) else {
                panic!("{name}: nothing has {visits} visits and {expected:?}")
            };
            unmatched.remove(place);
        }
        assert!(unmatched.is_empty(), "{name}: {unmatched:?}");
    }
}
