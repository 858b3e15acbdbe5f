//! Matrix files, from what users download to what `convert` writes.

use std::fs;
use std::path::{Path, PathBuf};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use spmv_core::{Matrix, Partition};

use crate::launch::{Ended, Launch, SPMV_BENCH, on_ranks, scratch, workspace};

fn samples() -> PathBuf {
    workspace().join("tests/matrices")
}

fn check(ranks: usize, path: &Path) -> Ended {
    // Open MPI would spend most of the time waiting to kill ranks.
    let launch = Launch::bench(ranks, "check --json --matrix").arg(path);
    launch.env("OMPI_MCA_odls_base_sigkill_timeout", "0").run()
}

/// Our words for a reason in `expected.tsv`.
fn cause(reason: &str) -> &str {
    let first = reason.split([' ', ',', ':']).next().unwrap();
    match first {
        "index" => "index 0",
        "object" => "not a matrix",
        "several" => "one value a line",
        "both" => "both (2, 1) and (1, 2)",
        "4" => "too many entries: the file has 4 but declares 3",
        _ => first,
    }
}

/// Runs `check` on each file of a folder's `expected.tsv` whose name starts with `prefix`.
fn assert_expected(folder: &Path, prefix: &str) {
    let Ok(table) = fs::read_to_string(folder.join("expected.tsv")) else {
        assert_ne!(folder, samples());
        return eprintln!("skipped: no corpus at {}", folder.display());
    };
    let rows: Vec<_> = table.lines().filter(|row| row.starts_with(prefix)).collect();
    assert!(!rows.is_empty());
    for (row, ranks) in rows.iter().flat_map(|row| (1..=3).map(move |ranks| (row, ranks))) {
        let cells: Vec<_> = row.split('\t').collect();
        let ended = check(ranks, &folder.join(cells[0]));
        if cells[1] == "refuse" {
            assert!(ended.stderr.contains(&format!("{}: line ", cells[0])), "{}", ended.stderr);
            ended.fails(1, cause(cells[9]));
            continue;
        }
        let (found, expected) = (ended.json(), |at: usize| cells[at].parse::<f64>().unwrap());
        assert_eq!(found["ranks"], ranks);
        for (at, key) in (2..).zip(["rows", "cols", "nnz", "sum_y", "norm2_y", "max_abs_y"]) {
            let tolerance = if key.ends_with("_y") { 1e-12 * expected(8) } else { 0.0 };
            let error = (found[key].as_f64().unwrap() - expected(at)).abs();
            assert!(error <= tolerance, "{key} of {} at {ranks} ranks: {found}", cells[0]);
        }
    }
}

#[test]
fn pitfalls_are_read_or_refused_as_expected() {
    assert_expected(&samples(), "pitfalls/");
}

#[test]
fn public_matrices_are_read_or_refused_as_expected() {
    for prefix in ["formats/", "large/"] {
        assert_expected(&workspace().join("../shared/corpus/matrices"), prefix);
    }
}

#[test]
fn both_triangles_are_refused_at_the_upper_entry() {
    let folder = scratch();
    let market = "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 2 1\n3 2 1\n2 3 1\n";
    let boeing = "Title\n3 1 1 0\nPSA 3 3 3 0\n(4I2) (2I2)\n 1 1 3 4\n 1 3\n 2\n";
    for (text, line) in [(market, 5), (boeing, 7)] {
        let path = folder.path().join("both");
        fs::write(&path, text).unwrap();
        check(2, &path).fails(1, &format!("line {line}: both (3, 2) and (2, 3)"));
        // An entry in each triangle is not ambiguous while no two mirror each other.
        fs::write(&path, text.replace("2 3 1\n", "3 3 1\n").replace("\n 2\n", "\n 3\n")).unwrap();
        assert_eq!(check(2, &path).json()["nnz"], 5);
    }
}

#[test]
fn what_cannot_fit_is_refused_under_a_memory_cap() {
    let folder = scratch();
    let capped = |arguments: &str| {
        let script = format!("ulimit -v 2000000 && exec \"$0\" check {arguments}");
        Launch::new().within(&folder).ranks(2).words("sh -c").arg(script).arg(SPMV_BENCH).run()
    };
    let market = "%%MatrixMarket matrix coordinate real general\n";
    let cases = [
        (format!("{market}400000000 400000000 1\n1 1 1\n"), "needs about 22.4 GB of memory"),
        (format!("{market}1 400000000 1\n1 1 1\n"), "needs about 6.4 GB of memory"),
        (format!("{market}9000000000 9 1\n1 1 1\n"), "the limit is 4294967295 rows"),
        (format!("{market}9 9 900000000000\n1 1 1\n"), "after 1 of 900000000000 entries"),
        ("T\n3 1 1 0\nPUA 9 1 900000000000 0\n(2I13) (9I2)\n1 900000000001\n".into(), "truncated"),
    ];
    for (text, cause) in cases {
        fs::write(folder.path().join("matrix"), text).unwrap();
        capped("--matrix matrix").fails(1, cause);
    }
    capped("--generate fem3:200").fails(1, "needs about 24.7 GB of memory");
    capped("--generate fem3:4").succeeds();
}

#[test]
fn converted_files_are_the_same_matrix_however_they_were_written() {
    let folder = scratch();
    let run = |ranks, arguments: &str| Launch::bench(ranks, arguments).within(&folder).run();
    let bytes = |name| fs::read(folder.path().join(name)).unwrap();
    // Large enough that entries travel in several rounds.
    run(1, "convert --generate powerlaw:15000 --out a.bin").succeeds();
    run(3, "convert --generate powerlaw:15000 --partition graph --out a.mtx").succeeds();
    run(2, "convert --matrix a.bin --out b.mtx").succeeds();
    assert!(bytes("a.mtx") == bytes("b.mtx"));
    for ranks in [1, 4] {
        run(ranks, "convert --matrix b.mtx --out b.bin --force").succeeds();
        assert!(bytes("a.bin") == bytes("b.bin"));
    }

    run(2, "convert --dim 2 --out a.mtx").fails(1, "a.mtx exists");
    run(2, "convert --dim 2 --out missing/a.mtx").fails(1, "no such folder");
    run(1, "convert --dim 2 --out a.mtx.gz").fails(2, "not .gz");
    assert!(bytes("a.mtx") == bytes("b.mtx"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 4);
}

/// Checks stored checksums, too: the sample holds one.
fn version_1_opens_and_damage_is_noticed(world: &SimpleCommunicator) {
    let read = |path: &Path| Matrix::read(world, path, Partition::Block);
    let sample = samples().join("version-1.bin");
    let generated = Matrix::generate(world, &"stencil7:2".parse().unwrap(), Partition::Block);
    assert_eq!(read(&sample).unwrap().checksum(), generated.unwrap().checksum());

    let (folder, good) = (scratch(), fs::read(sample).unwrap());
    let refusal = |bytes: &[u8]| {
        let path = folder.path().join("damaged.bin");
        fs::write(&path, bytes).unwrap();
        read(&path).unwrap_err().to_string()
    };
    for at in 8..good.len() {
        let mut bytes = good.clone();
        bytes[at] ^= 1 << (at % 8);
        let message = refusal(&bytes);
        let causes: &[_] = if at < 16 { &["version"] } else { &["damaged", "memory"] };
        assert!(
            causes.iter().any(|cause| message.contains(&format!(" {cause}"))),
            "{at}: {message}"
        );
    }
    for length in [8, 47, good.len() - 1] {
        assert!(refusal(&good[..length]).contains("truncated"));
    }
}

on_ranks!(binary_matrices, 1..=3, Launch::new(), version_1_opens_and_damage_is_noticed);

/// A ring whose neighbours are far apart in the file.
fn graph_partition_finds_the_ring(world: &SimpleCommunicator) {
    const ROWS: u64 = 1001;
    let (folder, next) = (scratch(), |row| (row + 400) % ROWS);
    let path = folder.path().join("ring.mtx");
    let body: String = (0..ROWS).map(|i| format!("{} {} {i}\n", i + 1, next(i) + 1)).collect();
    let banner = "%%MatrixMarket matrix coordinate real general";
    fs::write(&path, format!("{banner}\n{ROWS} {ROWS} {ROWS}\n{body}")).unwrap();

    let [block, graph] = [Partition::Block, Partition::Graph].map(|partition| {
        let matrix = Matrix::read(world, &path, partition).unwrap();
        let own: Vec<_> = matrix.row_ids().collect();
        assert!(matrix.column_ids().eq(matrix.row_ids()));
        assert!((own.len() as u64 * world.size() as u64).abs_diff(ROWS) < ROWS / 10);
        let product = matrix.reference_product(|column| column as f64);
        assert!(own.iter().zip(product).all(|(&i, y)| y.value == (i * next(i)) as f64));

        let (own_ghosts, mut ghosts) =
            (own.iter().filter(|&&i| !own.contains(&next(i))).count(), 0);
        world.all_reduce_into(&own_ghosts, &mut ghosts, SystemOperation::sum());
        (matrix.checksum(), ghosts)
    });
    assert_eq!(block.0, graph.0);
    assert!(block.1 > 500 && graph.1 < 10, "{block:?} {graph:?}");
}

on_ranks!(graph_partition, 2..=3, Launch::new(), graph_partition_finds_the_ring);
