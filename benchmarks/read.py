#!/usr/bin/env python3
"""Times reading a Matrix Market file into CSR, beside SciPy on the same cores.

    cargo build --release -p spmv-core --example read_time
    benchmarks/read.py FOLDER [--order rows|columns|symmetric|shuffled] [--megabytes 50 500]

SciPy writes the files into FOLDER, where later runs find them. Needs numpy and scipy.
"""

import argparse
import json
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

READ_TIME = Path(__file__).resolve().parents[1] / "target/release/examples/read_time"
BYTES_A_LINE = 35


@dataclass
class Run:
    seconds: float
    rows: int
    entries: int
    peaks: list[int]

    def peak_over_share(self) -> float:
        """The largest rank's peak over an even share of a CSR with 32-bit indices."""
        return max(self.peaks) * len(self.peaks) / (12 * self.entries + 4 * self.rows)


def write_stencil(path: Path, order: str, megabytes: int) -> None:
    """A 27-point stencil with random values, its entries in the given order."""
    lines_a_row = 14 if order == "symmetric" else 27
    side = round((megabytes * 1e6 / BYTES_A_LINE / lines_a_row) ** (1 / 3)) + 1
    line = scipy.sparse.coo_array(np.eye(side, k=-1) + np.eye(side) + np.eye(side, k=1))
    grid = scipy.sparse.kron(scipy.sparse.kron(line, line, "csr"), line, "csr").tocoo()
    random = np.random.default_rng(1)
    rows, columns = (grid.row, grid.col) if order == "rows" else (grid.col, grid.row)
    kept = (
        np.flatnonzero(rows >= columns) if order == "symmetric" else np.arange(grid.nnz)
    )
    if order == "shuffled":
        random.shuffle(kept)
    values = random.uniform(-1, 1, len(kept))
    matrix = scipy.sparse.coo_array(
        (values, (rows[kept], columns[kept])), shape=grid.shape
    )
    scipy.io.mmwrite(
        path, matrix, symmetry="symmetric" if order == "symmetric" else "general"
    )


def run_scipy(path: Path) -> tuple[float, int]:
    start = time.perf_counter()
    matrix = scipy.sparse.csr_array(scipy.io.mmread(path, spmatrix=False))
    return time.perf_counter() - start, matrix.nnz


def run_ours(path: Path, ranks: int) -> Run:
    launcher = ["mpirun", "-np", str(ranks)] if ranks > 1 else []
    command = [*launcher, str(READ_TIME), str(path)]
    return Run(
        **json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    )


def compare(path: Path, repeats: int) -> None:
    """Prints a row of medians. The three readers take turns, so that drift hits all alike."""
    rounds = [
        (run_scipy(path), run_ours(path, 1), run_ours(path, 2)) for _ in range(repeats)
    ]
    if any(
        not entries == one.entries == two.entries for (_, entries), one, two in rounds
    ):
        raise SystemExit(f"{path}: SciPy and spmv-core read different matrices")
    peer = statistics.median(seconds for (seconds, _), _, _ in rounds)
    cells = [path.stem, f"{path.stat().st_size / 1e6:.0f}", f"{peer:.3f}"]
    for runs in ([one for _, one, _ in rounds], [two for _, _, two in rounds]):
        seconds = statistics.median(run.seconds for run in runs)
        worst = max(runs, key=Run.peak_over_share)
        cells.append(f"{seconds:.3f} ({peer / seconds:.1f}x)")
        cells.append(f"{max(worst.peaks) / 1e6:.0f} ({worst.peak_over_share():.2f}x)")
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    orders = ["rows", "columns", "symmetric", "shuffled"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--order", nargs="+", choices=orders, default=orders)
    parser.add_argument("--megabytes", nargs="+", type=int, default=[500])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    arguments.folder.mkdir(parents=True, exist_ok=True)
    print("| File | MB | SciPy, s | 1 rank, s | Peak MB | 2 ranks, s | Peak MB |")
    print("|---" * 7 + "|")
    for order in arguments.order:
        for megabytes in arguments.megabytes:
            path = arguments.folder / f"{order}-{megabytes}.mtx"
            if not path.exists():
                write_stencil(path, order, megabytes)
            compare(path, arguments.repeats)


if __name__ == "__main__":
    main()
