//! PSBLAS's flags and input files.

use std::fs;

use profile_format::study::Study;

use crate::launch::{Launch, SPMV_BENCH, documents, scratch};

#[test]
fn flags_are_taken_as_psblas_spells_them_and_the_last_one_counts() {
    for (flags, format, overlap) in [
        ("--DIM=3 --nooverlap --CPU_FORMAT=coo --mtx_fmt=hb --Gpu=n", "COO", false),
        ("--DIM 3 --no_overlap --swap --cpu_format ell --gpu_format=HLL --gpu=F", "ELL", true),
        ("--dim=3 --overlap --NO_OVERLAP --cpu_fmt=HLL --cpu_fmt=csc", "CSR", false),
    ] {
        let folder = scratch();
        let study = Launch::new().arg(SPMV_BENCH).words("--ITERS=1 --rounds 1 --backends P2P");
        let ended = study.words(flags).words("--OUT=Kept").within(&folder).run().succeeds();
        let found = documents::<Study>(folder.path().join("Kept")).remove(0).configuration;
        assert_eq!((found.matrix.rows, &*found.format, found.overlap), (27, format, overlap));
        assert_eq!(ended.stderr.contains("stands in"), format == "CSR", "{}", ended.stderr);
    }
}

#[test]
fn a_cpu_formats_name_chooses_its_like_on_a_gpu_and_says_so() {
    for (named, format) in [("HLL", "HLG"), ("ell", "ELG"), ("CSR", "CSRG"), ("HDIA", "HDIAG")] {
        let check = Launch::new().emulated_gpu().arg(SPMV_BENCH).words("check --dim 3 --json");
        let ended = check.arg(format!("--gpu_fmt={named}")).run();
        let warning = format!("{format} stands in for {}", named.to_uppercase());
        assert!(ended.stderr.contains(&warning), "{}", ended.stderr);
        assert_eq!(ended.json()["format"], format);
    }
}

#[test]
fn input_files_of_three_lines_or_without_comment_marks_are_taken() {
    let folder = scratch();
    let matrix = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 1\n";
    fs::create_dir(folder.path().join("runs")).unwrap();
    fs::write(folder.path().join("a.mtx"), matrix).unwrap();
    for (input, formats) in [
        ("a.mtx\nMM\n0\n", 6),
        ("../a.mtx  matrix\nMM  or HB\nCSC  CPU format\nHLL  GPU format\n2  2 is graph\n", 1),
    ] {
        fs::write(folder.path().join("runs/dfs.inp"), input).unwrap();
        let launch = Launch::bench(2, "formats runs/dfs.inp --json --rounds 1 --times 1");
        let report = launch.within(&folder).run().json();
        assert_eq!(report["matrix"]["entries"], 2);
        assert_eq!(report["formats"].as_array().unwrap().len(), formats);
    }
}
