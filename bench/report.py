"""How benchmarks print their figures."""

import os
import platform
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path


def describe_cpu() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores"


def print_timings(rows: Mapping[str, Sequence[float]]) -> None:
    """Each row is a list of samples in seconds."""
    width = max(map(len, rows))
    print(f"{'':{width}}  {'median':>11}  {'min':>11}  {'max':>11}")
    for name, samples in rows.items():
        figures = (statistics.median(samples), min(samples), max(samples))
        print(f"{name:{width}}", *(f"{1000 * figure:8.1f} ms" for figure in figures), sep="  ")


def print_verdict(met: bool, finding: str, target: str) -> bool:
    print(f"{'met   ' if met else 'MISSED'}  {finding} (target: {target})")
    return met
