"""Times laketune at each usual size and at ten times that. Arguments, if any, are patterns of case names."""

import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from statistics import median

from bench import workloads
from bench.cases import CASES, MB, Case
from bench.measure import Sample, measure

REPEATS = 3
MOST_GROWTH = 12
BUDGET = 1 << 30


def time_both(case: Case, larger: str) -> tuple[list[Sample], list[Sample]]:
    """Gives the runs of laketune and of a plain copy. The sizes take turns, as a machine's speed drifts."""
    runs = [
        measure(sized, Path("/dev/shm"), ["cp"], 1, inspect=False)
        for sized in [case, replace(case, workload=larger)] * REPEATS
    ]
    return [run[case.variants[0]] for run in runs], [run["cp"] for run in runs]


def medians(runs: list[Sample]) -> tuple[float, float]:
    """Seconds at the usual size, and at the larger."""
    return median(run.seconds for run in runs[::2]), median(run.seconds for run in runs[1::2])


def main() -> None:
    print("| Case | Seconds | At ten times the size | Peak MB there | Growth of `cp` | Targets |")
    print("| --- | --: | --: | --: | --: | --- |")
    for case in CASES:
        larger = workloads.tenfold_name(case.workload)
        if case.remote or larger not in workloads.MAKERS or not any(fnmatch(case.name, p) for p in sys.argv[1:] or "*"):
            continue
        ours, copies = time_both(replace(case, variants=case.variants[:1]), larger)
        (small, large), (small_copy, large_copy) = medians(ours), medians(copies)
        growth, memory = large / small, max(run.memory for run in ours if run.memory)
        verdicts = {f"{growth:.1f}x, at most {MOST_GROWTH}x": growth <= MOST_GROWTH, "1 GB": memory <= BUDGET}
        targets = "; ".join(f"{text}: {'met' if met else '**missed**'}" for text, met in verdicts.items())
        figures = f"{small:.2f} | {large:.2f} | {memory / MB:,.0f} | {large_copy / small_copy:.1f}x"
        print(f"| {case.name} | {figures} | {targets} |", flush=True)


main()
