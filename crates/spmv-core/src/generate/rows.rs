//! Any one row of a built-in matrix. Grid points are numbered with x running fastest.

use std::ops::Range;

use super::generator::{Generator, Kind};
use super::irregular::{powerlaw_columns, powerlaw_length, rails_columns, rmat_columns};
use super::mesh::Mesh;
use crate::hash::uniform;

impl Generator {
    pub(super) fn row_length(&self, row: u64) -> u64 {
        let widths = |node| self.point(node).map(|at| self.around(at)).map(|r| r.end - r.start);
        match self.kind {
            Kind::Laplacian | Kind::Stencil7 => widths(row).iter().sum::<u64>() - 2,
            Kind::Stencil27 => widths(row).iter().product(),
            Kind::Fem3 => 3 * widths(row / 3).iter().product::<u64>(),
            Kind::Mesh => Mesh::new(self.size).degree(row),
            Kind::Mesh3 => 3 * Mesh::new(self.size).degree(row / 3),
            Kind::Powerlaw => powerlaw_length(row, self.size),
            Kind::Rmat => rmat_columns(row, self.size).len() as u64,
            Kind::Rails => rails_columns(row, self.size).len() as u64,
        }
    }

    /// Replaces `entries` with the row's, in order of column.
    pub(super) fn fill_row(&self, row: u64, entries: &mut Vec<(u64, f64)>) {
        let random = |i, j| 2.0 * uniform(i, j) - 1.0;
        let (unsymmetric, symmetric) =
            (|j| (j, random(row, j)), |j| (j, random(row.max(j), row.min(j))));
        entries.clear();
        match self.kind {
            Kind::Laplacian => {
                let h = 1.0 / (self.size + 1) as f64;
                let unit = 1.0 / (80.0 * h * h);
                self.star(row, |j| entries.push((j, if j == row { 6.0 * unit } else { -unit })));
            }
            Kind::Stencil7 => self.star(row, |j| entries.push(unsymmetric(j))),
            Kind::Stencil27 => self.cube(row, |run| entries.extend(run.map(unsymmetric))),
            Kind::Fem3 => self.cube(row / 3, |run| {
                entries.extend((3 * run.start..3 * run.end).map(symmetric));
            }),
            Kind::Mesh => entries.extend(Mesh::new(self.size).neighbours(row).map(unsymmetric)),
            Kind::Mesh3 => {
                let nodes = Mesh::new(self.size).neighbours(row / 3);
                entries.extend(nodes.flat_map(|node| 3 * node..3 * node + 3).map(symmetric));
            }
            Kind::Powerlaw => entries.extend(powerlaw_columns(row, self.size).map(unsymmetric)),
            Kind::Rmat => entries.extend(rmat_columns(row, self.size).into_iter().map(unsymmetric)),
            Kind::Rails => {
                entries.extend(rails_columns(row, self.size).into_iter().map(unsymmetric))
            }
        }
    }

    fn point(&self, node: u64) -> [u64; 3] {
        let (line, n) = (node / self.size, self.size);
        [node % n, line % n, line / n]
    }

    /// A coordinate and its neighbours within the grid.
    fn around(&self, at: u64) -> Range<u64> {
        at.saturating_sub(1)..(at + 2).min(self.size)
    }

    /// Visits the nodes of the 7-point stencil in order.
    fn star(&self, node: u64, mut visit: impl FnMut(u64)) {
        let ([x, y, z], n) = (self.point(node), self.size);
        for (at, stride) in [(z, n * n), (y, n), (x, 1)] {
            if at > 0 {
                visit(node - stride);
            }
        }
        visit(node);
        for (at, stride) in [(x, 1), (y, n), (z, n * n)] {
            if at + 1 < n {
                visit(node + stride);
            }
        }
    }

    /// Visits the nodes of the 27-point stencil in order, a run of consecutive ones at a time.
    fn cube(&self, node: u64, mut visit: impl FnMut(Range<u64>)) {
        let [xs, ys, zs] = self.point(node).map(|at| self.around(at));
        for z in zs {
            for y in ys.clone() {
                let line = (z * self.size + y) * self.size;
                visit(line + xs.start..line + xs.end);
            }
        }
    }
}
