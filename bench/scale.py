"""Times laketune at each usual size and at ten times that. Arguments, if any, are patterns of case names."""

import math
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from bench import workloads
from bench.cases import CASES, MB
from bench.measure import measure

MOST_GROWTH = 12
BUDGET = 1 << 30


def main() -> None:
    print("| Case | Seconds | At ten times the size | Peak MB there | Targets |\n| --- | --: | --: | --: | --- |")
    for case in CASES:
        larger = workloads.tenfold_name(case.workload)
        if case.remote or larger not in workloads.MAKERS or not any(fnmatch(case.name, p) for p in sys.argv[1:] or "*"):
            continue
        usual = replace(case, variants=case.variants[:1])
        small, large = (
            measure(sized, Path("/dev/shm"), [], 3, inspect=False, enough_seconds=math.inf)[case.variants[0]]
            for sized in (usual, replace(usual, workload=larger))
        )
        assert large.memory
        growth = large.seconds / small.seconds
        verdicts = {f"{growth:.1f}x, at most {MOST_GROWTH}x": growth <= MOST_GROWTH, "1 GB": large.memory <= BUDGET}
        targets = "; ".join(f"{text}: {'met' if met else '**missed**'}" for text, met in verdicts.items())
        figures = f"{small.seconds:.2f} | {large.seconds:.2f} | {large.memory / MB:,.0f}"
        print(f"| {case.name} | {figures} | {targets} |", flush=True)


main()
