use super::cpu::Tuning;
use super::samples::{assert_multiplies, awkward};
use super::simd::Isa;
use super::*;
use crate::pool::ThreadPool;

#[test]
fn every_format_multiplies_every_awkward_shape() {
    for threads in 1..=3 {
        let pool = ThreadPool::new(threads, &[]).unwrap();
        for (name, csr) in awkward() {
            for isa in Isa::available() {
                for &format in CpuFormat::ALL {
                    let tuning = Tuning { isa, least_work: 1 };
                    let mut matrix = CpuMatrix::tuned(&csr, format, &pool, tuning).unwrap();
                    let name = format!("{name} as {format}, {threads} threads, {tuning:?}");
                    assert_multiplies(&name, &csr, |a, x, b, y| matrix.multiply(&pool, a, x, b, y));
                }
            }
        }
    }
}
