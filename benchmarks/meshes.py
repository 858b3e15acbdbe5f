#!/usr/bin/env python3
"""Writes the matrices of Delaunay meshes on random points, in reverse Cuthill-McKee order.

benchmarks/meshes.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from scipy.io import mmwrite
from scipy.sparse import coo_array, csr_array, kron
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.spatial import Delaunay


def mesh(points: int, dimensions: int) -> csr_array:
    """Has a 1 for each two nodes of one cell."""
    cells = Delaunay(np.random.default_rng(1).random((points, dimensions))).simplices
    corners = dimensions + 1
    ends = (np.repeat(cells, corners, axis=1).ravel(), np.tile(cells, corners).ravel())
    graph = coo_array((np.ones(len(ends[0]), np.int32), ends)).tocsr().sign()
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    return graph[order][:, order]


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    mmwrite(folder / "triangles-symmetric", mesh(2_000_000, 2), symmetry="symmetric")
    blocks = kron(mesh(150_000, 3), np.ones((3, 3), np.int32))
    mmwrite(folder / "tetrahedra3-symmetric", blocks, symmetry="symmetric")
    tetrahedra = mesh(900_000, 3)
    mmwrite(folder / "tetrahedra-symmetric", tetrahedra, symmetry="symmetric")
    tetrahedra.data = np.random.default_rng(2).integers(1, 100, tetrahedra.nnz)
    mmwrite(folder / "tetrahedra", tetrahedra, symmetry="general")


if __name__ == "__main__":
    main()
