//! Files that must not be read as they are, and the remedies that their messages give.

use std::fs;
use std::path::{Path, PathBuf};

use crate::launch::{Launch, scratch, workspace};

fn sample(name: &str) -> PathBuf {
    workspace().join("tests/matrices/libraries").join(name)
}

fn check(file: &Path) -> Launch {
    Launch::bench(1, "check --json --matrix").arg(file)
}

#[test]
fn each_remedy_in_python_gives_the_matrix() {
    let python = |code: &str| {
        Launch::new()
            .words("python3 -c")
            .arg(format!("import numpy, scipy.io, scipy.sparse; {code}"))
    };
    if python("").run().code != Some(0) {
        return eprintln!("skipped: SciPy is not installed; scripts/test installs it");
    }
    let made = scratch();
    let triplets = sample("commented_triplets.txt");
    let save = format!(
        "i, j, v = numpy.loadtxt({triplets:?}, comments='%', unpack=True); \
         a = scipy.sparse.csr_matrix((v, (i - 1, j - 1)), (6, 6)); \
         numpy.save('sparse.npy', a); numpy.save('dense.npy', a.toarray())"
    );
    python(&save).within(&made).run().succeeds();

    let names = "commented_triplets.txt coords_only.npz csr_by_hand.npz dealii_numpy.txt dealii_print.txt hypre_one_csr.txt";
    for file in names
        .split(' ')
        .map(sample)
        .chain(["sparse.npy", "dense.npy"].map(|it| made.path().join(it)))
    {
        let message = check(&file).run().stderr;
        let (_, remedy) = message.split_once("Python: ").unwrap_or_else(|| panic!("{message}"));
        let folder = scratch();
        python(&format!("FILE = {file:?}; {}", remedy.lines().next().unwrap()))
            .within(&folder)
            .run()
            .succeeds();
        let converted = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
        let sum_y = check(&converted).run().json()["sum_y"].as_f64().unwrap();
        assert!((sum_y - 787.0).abs() < 1e-9, "{file:?}: {sum_y}");
    }
}

#[test]
fn a_file_that_is_cut_inside_its_last_value_is_refused() {
    check(&sample("cut.00000")).run().fails(1, "cut off inside its last value");
    assert_eq!(check(&sample("whole.00000")).run().json()["sum_y"], 3806.375);

    let folder = scratch();
    let file = folder.path().join("A.mtx");
    let whole =
        "%%MatrixMarket matrix coordinate real general\n1 1 2\n1 1 1.000000e+00\n1 1 2.500000e+01";
    for cut in [1, 4, 9] {
        fs::write(&file, &whole[..whole.len() - cut]).unwrap();
        check(&file).run().fails(1, "cut off inside its last value");
    }
    fs::write(&file, whole).unwrap();
    assert_eq!(check(&file).run().json()["sum_y"], 52.0);
}

#[test]
fn one_triangle_in_petscs_format_is_asked_about() {
    let folder = scratch();
    let file = folder.path().join("A.bin");
    // As SBAIJ with blocks of 1, and of 2.
    for (lengths, columns) in
        [([2, 1, 2, 1], &[0, 1, 1, 2, 3, 3][..]), ([3, 2, 2, 2], &[0, 1, 2, 0, 1, 2, 3, 2, 3])]
    {
        let integers = [&[1_211_216, 4, 4, columns.len() as i32], &lengths, columns].concat();
        let mut bytes = Vec::from_iter(integers.iter().flat_map(|it| it.to_be_bytes()));
        bytes.extend(columns.iter().flat_map(|_| 1.0_f64.to_be_bytes()));
        fs::write(&file, bytes).unwrap();
        check(&file).run().fails(1, "Is it an SBAIJ matrix");
    }
}
