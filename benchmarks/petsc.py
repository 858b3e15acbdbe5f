"""Runs PETSc programs with and without the plug-in, and prints a table. See benchmarks/petsc."""

import argparse
import csv
import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

EXAMPLES = Path("/usr/share/petsc/3.18/share/petsc/examples/src")
OWN = Path(__file__).with_suffix(".c")
EX45 = EXAMPLES / "ksp/ksp/tutorials/ex45.c"
EX19 = EXAMPLES / "snes/tutorials/ex19.c"
PRODUCTS = ["MatMult", "MatMultAdd", "MatMultTranspose", "MatMultTrAdd"]


def cube(side: int) -> str:
    return f"-da_grid_x {side} -da_grid_y {side} -da_grid_z {side}"


# Each has its source, its options, and more options for the run without the plug-in.
CASES = {
    "7 points, CG and ILU": (OWN, "-ksp_type cg -ksp_rtol 1e-8", ""),
    "7 points, CG and SOR": (OWN, "-ksp_type cg -pc_type sor -ksp_rtol 1e-8", ""),
    "7 points, CG and Jacobi": (OWN, "-ksp_type cg -pc_type jacobi", ""),
    "ksp/ex45, GMRES and ILU": (EX45, cube(120), ""),
    "ts/ex13, GMRES and ILU": (
        EXAMPLES / "ts/tutorials/ex13.c",
        "-da_grid_x 500 -da_grid_y 500 -ts_max_steps 3",
        "",
    ),
    "snes/ex19, multigrid": (EX19, "-da_refine 6 -pc_type mg", ""),
    "snes/ex19, against BAIJ": (EX19, "-da_refine 6 -pc_type mg", "-dm_mat_type baij"),
    "ksp/ex45, CG and GAMG": (EX45, f"{cube(72)} -ksp_type cg -pc_type gamg", ""),
    "ksp/ex56, CG and GAMG": (
        EXAMPLES / "ksp/ksp/tutorials/ex56.c",
        "-ne 31 -ksp_type cg -pc_type gamg",
        "",
    ),
    "ksp/ex45, hypre": (EX45, f"{cube(90)} -pc_type hypre", ""),
}


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    # Of the slower rank, summed over the stages.
    events: dict[str, float]
    iterations: int

    def sum_of(self, *names: str) -> float:
        return sum(self.events.get(name, 0.0) for name in names)


def build(source: Path, folder: Path) -> Path:
    program = folder / source.stem
    ask = ["pkg-config", "--cflags", "--libs", "PETSc"]
    flags = subprocess.check_output(ask, text=True).split()
    subprocess.run(["mpicc", "-O2", "-o", program, source, *flags, "-lm"], check=True)
    return program


def run(program: Path, options: str) -> Run:
    log = program.with_suffix(".csv")
    command = (
        f"mpirun -np 2 --bind-to core {program} {options} -log_view :{log}:ascii_csv"
    )
    began = time.perf_counter()
    with subprocess.Popen(command.split(), stdout=subprocess.DEVNULL) as launch:
        _, status, usage = os.wait4(launch.pid, 0)
    seconds = time.perf_counter() - began
    if status != 0:
        raise SystemExit(f"failed: {command}")

    by_rank: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    iterations = 0
    with log.open() as lines:
        for row in csv.DictReader(lines):
            by_rank[row["Event Name"]][int(row["Rank"])] += float(row["Time"])
            if row["Event Name"] == "PCApply" and row["Rank"] == "0":
                iterations += int(row["Count"])
    events = {name: max(times) for name, times in by_rank.items()}
    return Run(seconds, 1024 * usage.ru_maxrss, events, iterations)


def table_row(name: str, pairs: list[tuple[Run, Run]]) -> str:
    def speed_up(measure: Callable[[Run], float]) -> str:
        if measure(pairs[0][0]) == 0:
            return ""
        return (
            f"{median(measure(plain) / measure(served) for plain, served in pairs):.2f}"
        )

    cells = [
        name,
        f"{pairs[0][0].iterations}, {pairs[0][1].iterations}",
        speed_up(lambda it: it.sum_of(*PRODUCTS)),
        speed_up(lambda it: it.sum_of("MatSolve", "MatSOR"))
        if is_swept(pairs[0][0])
        else "",
        speed_up(lambda it: it.sum_of("KSPSolve")),
        speed_up(lambda it: it.seconds),
    ]
    spent = ["HaloscopeConvert", "HaloscopeUpdate"]
    cells.append(
        f"{median(served.sum_of(*spent) / served.seconds for _, served in pairs):.1%}"
    )
    growth = median(served.peak_bytes / plain.peak_bytes for plain, served in pairs) - 1
    return f"| {' | '.join(cells)} | {growth:+.0%} |"


def is_swept(plain: Run) -> bool:
    """A multigrid's coarse solve is a MatSolve too, and too short to compare."""
    return plain.sum_of("MatSolve", "MatSOR") > 0.05 * plain.sum_of("KSPSolve")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("names", nargs="*", default=[""])
    arguments = parser.parse_intermixed_args()
    plug_in = f"-dll_append {arguments.prefix}/lib/libhaloscope_petsc.so"

    print(
        "| Program | `PCApply`s | Products | Sweeps | `KSPSolve` | Whole run | Spent | Memory |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, (source, options, only_plain) in CASES.items():
        if not any(part in name for part in arguments.names):
            continue
        program = build(source, arguments.prefix)
        sides = [f"{options} {only_plain}", f"{options} {plug_in}"]
        pairs = []
        for turn in range(arguments.rounds):
            # The sides take turns at going first.
            runs = {
                side: run(program, sides[side]) for side in (turn % 2, 1 - turn % 2)
            }
            pairs.append((runs[0], runs[1]))
        print(table_row(name, pairs), flush=True)


if __name__ == "__main__":
    main()
