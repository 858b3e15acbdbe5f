//! Our triangular solves with ILU(0) factors, beside PETSc's, MKL's and AOCL's.

use spmv_core::local::{Split, Sweeps};

use crate::call::Work;
use crate::input::{Rows, random};
use crate::race::{agrees, race, time_alone};
use crate::{Outcome, Peers};

pub(crate) const HEADING: &str =
    "| Matrix | Entries | Ours, µs | × PETSc | × MKL | × AOCL | Conversion | Update |
|---|--:|--:|--:|--:|--:|--:|--:|";

/// Prints one line of the table, and returns the best peer's time over ours.
pub(crate) fn compare(peers: &Peers, name: &str, mut rows: Rows) -> Outcome<f64> {
    let diagonal = make_dominant(&mut rows)?;
    let mut factors = rows.part(|_, _| true);
    factorise(&mut factors, &diagonal);
    let triangles =
        [factors.part(|row, column| column < row), factors.part(|row, column| column >= row)];

    let [lower, upper] = &triangles;
    let starts = Vec::from_iter(lower.starts.iter().map(|&start| start as usize));
    let mut columns = Vec::from_iter(lower.columns.iter().map(|&column| column as u32));
    let (mut values, mut pivots) = (lower.values.clone(), vec![lower.values.len().wrapping_sub(1)]);
    for row in (0..rows.count()).rev() {
        let span = upper.span(row);
        columns.extend(upper.columns[span.start + 1..span.end].iter().map(|&column| column as u32));
        values.extend(&upper.values[span.start + 1..span.end]);
        pivots.push(values.len());
        columns.push(row as u32);
        values.push(upper.values[span.start].recip());
    }
    pivots.reverse();
    let split = Split::of_factors(&starts, pivots, &columns, &values)?;
    let mut sweeps = Sweeps::new(&split)?;
    let conversion = time_alone(|| drop(Sweeps::new(&split)));
    let update = time_alone(|| sweeps.update(&split).expect("they are the same"));

    let mut all: [Work; 4] = [
        Box::new(|b, x| sweeps.solve(&values, Some(b), x)),
        peers.petsc.solve(&rows)?,
        peers.mkl.solve(&triangles)?,
        peers.aocl.solve(&triangles)?,
    ];
    let (b, mut x) = (Vec::from_iter((0..rows.cols).map(random)), vec![0.0; rows.cols]);
    all[1](&b, &mut x);
    if !all.iter_mut().all(|work| agrees(work, &b, &x)) {
        return Err(format!("{name}: a solve differs from PETSc's").into());
    }
    let times = race(values.len(), &b, &mut x, &mut all.each_mut());
    let [petsc, mkl, aocl] = [1, 2, 3].map(|peer| times[peer] / times[0]);
    println!(
        "| {name} | {} | {:.0} | {petsc:.2} | {mkl:.2} | {aocl:.2} | {:.1} | {:.1} |",
        values.len(),
        1e6 * times[0],
        conversion / times[1],
        update / times[1],
    );
    Ok(petsc.min(mkl).min(aocl))
}

/// Returns the diagonal entry of each row.
fn make_dominant(rows: &mut Rows) -> Outcome<Vec<usize>> {
    let mut diagonal = Vec::new();
    for row in 0..rows.count() {
        let span = rows.span(row);
        let place = rows.columns[span.clone()].binary_search(&(row as i32));
        diagonal.push(span.start + place.map_err(|_| "a diagonal entry is missing")?);
        rows.values[diagonal[row]] = span.len() as f64;
    }
    Ok(diagonal)
}

/// ILU(0), in place.
fn factorise(rows: &mut Rows, diagonal: &[usize]) {
    let mut entry_in_column = vec![None; rows.cols];
    for row in 0..rows.count() {
        rows.span(row)
            .for_each(|entry| entry_in_column[rows.columns[entry] as usize] = Some(entry));
        for entry in rows.span(row).start..diagonal[row] {
            let above = rows.columns[entry] as usize;
            rows.values[entry] /= rows.values[diagonal[above]];
            for source in diagonal[above] + 1..rows.span(above).end {
                if let Some(target) = entry_in_column[rows.columns[source] as usize] {
                    rows.values[target] -= rows.values[entry] * rows.values[source];
                }
            }
        }
        rows.span(row).for_each(|entry| entry_in_column[rows.columns[entry] as usize] = None);
    }
}
