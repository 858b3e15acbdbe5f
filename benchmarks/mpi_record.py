"""Times programs with and without mpi-record, in turn. benchmarks/mpi-record runs it."""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(command: list[str], trace: str = "profile") -> tuple[str, int]:
    """Its output, and how many calls the busiest rank recorded."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {
            **os.environ,
            "TRACE": trace,
            "OMP_NUM_THREADS": "1",
            "OMPI_MCA_pml": "ob1",
        }
        ended = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            capture_output=True,
            check=True,
            text=True,
        )
        # Dropping events would be cheap, so a run counts only if none were.
        if "mpi-record:" in ended.stderr:
            raise SystemExit(ended.stderr)
        profiles = [
            json.loads(path.read_text())
            for path in Path(folder).rglob("*.profile.json")
        ]
    sites = [profile["details"]["mpi"]["call_sites"] for profile in profiles]
    return ended.stdout, max(
        (sum(site["visits"] for site in rank) for rank in sites), default=0
    )


def time_calls(recorder: str, rounds: int) -> None:
    tools = {
        "bare": ([], "off"),
        "EZTrace": (["eztrace", "-t", "openmpi"], "off"),
        "profile": ([recorder], "profile"),
        "timeline": ([recorder], "trace"),
    }
    times: dict[str, dict[str, list[float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/calls"
        subprocess.run(
            ["mpicc", "-O2", "-o", program, ROOT / "benchmarks/mpi_calls.c"], check=True
        )
        for _ in range(rounds):
            for tool, (words, trace) in tools.items():
                output, _ = run(
                    ["mpirun", "-np", "1", "--bind-to", "none", *words, program], trace
                )
                for loop, ns in re.findall(
                    r"^([\w, ]+): ([\d.]+)$", output, re.MULTILINE
                ):
                    times.setdefault(loop, {}).setdefault(tool, []).append(float(ns))
    print(
        "| Loop | Bare, ns | EZTrace adds | A profile adds | Of EZTrace's | A timeline adds | Of EZTrace's |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for loop, by_tool in times.items():
        bare, eztrace, *ours = (min(by_tool[tool]) for tool in tools)
        added = " | ".join(
            f"{ns - bare:.0f} | {(ns - bare) / (eztrace - bare):.2f}" for ns in ours
        )
        print(f"| {loop} | {bare:.0f} | {eztrace - bare:.0f} | {added} |")


def time_lammps(recorder: str, rounds: int) -> None:
    lammps = ["lmp", "-in", str(ROOT / "tests/programs/melt.in"), "-var", "cells", "16"]
    loops: dict[bool, list[float]] = {False: [], True: []}
    launches: dict[bool, list[float]] = {False: [], True: []}
    most_calls = 0
    for turn in range(rounds):
        for is_recorded in (turn % 2 == 0, turn % 2 == 1):
            began = time.perf_counter()
            output, calls = run(
                ["mpirun", "-np", "2", *[recorder] * is_recorded, *lammps]
            )
            launches[is_recorded].append(time.perf_counter() - began)
            loops[is_recorded].append(
                float(re.findall(r"Loop time of (\S+)", output)[0])
            )
            most_calls = max(most_calls, calls)
    print(f"LAMMPS makes {most_calls} calls a rank.")
    for name, times in [("Its loop", loops), ("The whole launch", launches)]:
        ratios = sorted(
            100 * (ours / bare - 1) for bare, ours in zip(times[False], times[True])
        )
        # The order statistics that hold the median with about 95% confidence.
        outside = max(0, math.floor(rounds / 2 - 0.98 * math.sqrt(rounds)) - 1)
        print(
            f"{name} takes {statistics.median(times[False]):.3f} s, and recorded "
            f"{statistics.median(ratios):+.2f}% ({ratios[outside]:+.2f}% to {ratios[-1 - outside]:+.2f}%)."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorder", type=Path)
    parser.add_argument("part", nargs="?", choices=["calls", "lammps"])
    parser.add_argument("--rounds", type=int)
    arguments = parser.parse_args()
    recorder = str(arguments.recorder.resolve())
    if arguments.part != "lammps":
        time_calls(recorder, arguments.rounds or 15)
    if arguments.part != "calls":
        time_lammps(recorder, arguments.rounds or 40)


if __name__ == "__main__":
    main()
