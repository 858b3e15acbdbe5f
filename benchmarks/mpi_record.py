"""What mpi-record costs, beside its peers. benchmarks/mpi-record runs it."""

import argparse
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from petsc import EX45, build, cube

ROOT = Path(__file__).resolve().parents[1]
Command = list[str]


def run(command: Command, folder: Path) -> str:
    """Runs it in a new folder under `folder`, and returns its output."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OMPI_MCA_pml": "ob1"}
    with tempfile.TemporaryDirectory(dir=folder) as own:
        ended = subprocess.run(
            command,
            cwd=own,
            env=environment,
            capture_output=True,
            check=True,
            text=True,
        )
    # Dropping events would be cheap, so a run counts only if none were.
    if "mpi-record:" in ended.stderr:
        raise SystemExit(ended.stderr)
    return ended.stdout


def fastest_loops(
    source: str, flags: Command, tools: dict[str, Command], rounds: int, folder: Path
) -> dict[str, dict[str, float]]:
    """By loop and by tool, the least nanoseconds that the program printed."""
    program = str(folder / "program")
    compiler = ["mpicc", "-O2", *flags, "-o", program]
    subprocess.run([*compiler, ROOT / "benchmarks" / source], check=True)
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for _ in range(rounds):
        for tool, words in tools.items():
            launch = ["mpirun", "-np", "1", "--bind-to", "none", *words, program]
            output = run(launch, folder)
            for loop, ns in re.findall(r"^([\w, ]+): ([\d.]+)$", output, re.MULTILINE):
                times[loop][tool] = min(float(ns), times[loop].get(tool, float(ns)))
    return times


def time_calls(recorder: str, rounds: int, folder: Path) -> None:
    tools = {
        "bare": [],
        "EZTrace": ["eztrace", "-t", "openmpi"],
        "profile": [recorder],
        "timeline": ["env", "TRACE=trace", recorder],
    }
    print(
        "| Loop | Bare, ns | EZTrace adds | A profile adds | Of EZTrace's "
        "| A timeline adds | Of EZTrace's |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for loop, times in fastest_loops("mpi_calls.c", [], tools, rounds, folder).items():
        bare, eztrace, *ours = (times[tool] for tool in tools)
        added = " | ".join(
            f"{ns - bare:.0f} | {(ns - bare) / (eztrace - bare):.2f}" for ns in ours
        )
        print(f"| {loop} | {bare:.0f} | {eztrace - bare:.0f} | {added} |")


def time_hooks(recorder: str, rounds: int, folder: Path) -> None:
    excluding = folder / "tiny.filt"
    excluding.write_text("SCOREP_REGION_NAMES_BEGIN EXCLUDE tiny")
    tools = {
        "bare": [],
        "uftrace record": ["uftrace", "record", "--no-libcall", "--no-event"],
        "A profile": [recorder],
        "A timeline": ["env", "TRACE=trace", recorder],
        "Filtered": ["env", f"TRACE_FILTER={excluding}", recorder],
    }
    flags = ["-finstrument-functions"]
    times = fastest_loops("hooks.c", flags, tools, rounds, folder)["visit"]
    bare = times.pop("bare")
    print("| A visit | Adds, ns | Of uftrace's |\n|---|--:|--:|")
    for tool, ns in times.items():
        share = (ns - bare) / (times["uftrace record"] - bare)
        print(f"| {tool} | {ns - bare:.1f} | {share:.3f} |")


def cpu_beside_program(tool: Command, program: Command, folder: Path) -> float:
    """The CPU time of a launch that is not the program's own code, as a share of that.

    A ratio within one launch does not feel the machine's changing speed, which hides
    a difference of 1% between two launches.
    """
    data = str(folder / "outer.data")
    outer = ["perf", "record", "-e", "cpu-clock", "-F", "2000", "-o", data]
    # Each rank has a folder of its own, since perf writes a file of a fixed name.
    apart = ["sh", "-c", 'cd "$(mktemp -dp .)" && exec "$@"', "sh"]
    # Messages that the kernel copies would blur its small share.
    launch = ["mpirun", "-np", "2", "--mca", "btl_vader_single_copy_mechanism", "none"]
    run([*outer, *launch, *apart, *tool, *program], folder)
    # So would the page faults at the program's start.
    steady = ["--time", "40%-90%"]
    samples = run(["perf", "script", "-i", data, *steady, "-F", "comm,ip,dso"], folder)
    own, other = 0, 0
    for line in samples.splitlines():
        thread = line.split()[0]
        is_its_code = not re.search(r"\[kernel|/mpi-record\)", line)
        if thread == Path(program[0]).name and is_its_code:
            own += 1
        elif thread != "mpirun":
            other += 1
    return other / own


def time_programs(recorder: str, rounds: int, folder: Path) -> None:
    melt = f"lmp -in {ROOT}/tests/programs/melt.in -var cells 20 -var steps 1000"
    solve = f"{build(EX45, folder)} {cube(130)}"
    dwarf = ["perf", "record", "-e", "cpu-clock", "-F", "250", "--call-graph", "dwarf"]
    tools = {"bare": [], "ours": [recorder], "perf": dwarf}
    print("| Program | mpi-record adds | perf adds |\n|---|--:|--:|")
    for name, program in [("LAMMPS", melt), ("PETSc's ksp/ex45", solve)]:
        shares = defaultdict(list)
        for _ in range(rounds):
            for tool, words in tools.items():
                shares[tool].append(cpu_beside_program(words, program.split(), folder))
        bare, ours, perf = (median(shares[tool]) for tool in tools)
        print(f"| {name} | {ours - bare:.2%} | {perf - bare:.2%} |", flush=True)


def main() -> None:
    parts = {
        "calls": (time_calls, 10),
        "hooks": (time_hooks, 10),
        "programs": (time_programs, 3),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorder", type=Path)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--rounds", type=int)
    arguments = parser.parse_args()
    recorder = str(arguments.recorder.resolve())
    for name, (measure, rounds) in parts.items():
        if arguments.part in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                measure(recorder, arguments.rounds or rounds, Path(folder))


if __name__ == "__main__":
    main()
