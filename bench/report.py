"""The results as a Markdown table."""

from collections.abc import Iterator

from bench.cases import MB, Case, Variant
from bench.measure import Sample

COLUMNS = ["Case", "Medium", "Run by", "Runs", "Seconds", "Peak MB", "Output MB", "Requests", "Targets"]


def header() -> str:
    return _line(COLUMNS) + "\n" + _line(["---"] * 3 + ["--:"] * 5 + ["---"])


def rows(case: Case, medium: str, results: dict[Variant | str, Sample]) -> Iterator[str]:
    for key, sample in results.items():
        name, targets = key, ""
        if isinstance(key, Variant):
            name = f"`laketune {' '.join(key.arguments)}`"
            verdicts = _verdicts(case, key, sample, results.get(case.rival))
            targets = "; ".join(f"{text}: {'met' if met else '**missed**'}" for text, met in verdicts)
        sizes = [f"{size / MB:,.0f}" if size else "" for size in (sample.memory, sample.output)]
        figures = [str(sample.runs), f"{sample.seconds:.2f}", *sizes, f"{sample.requests:,}" if sample.requests else ""]
        yield _line([case.name, medium, str(name), *figures, targets])


def _verdicts(case: Case, variant: Variant, ours: Sample, rival: Sample | None) -> Iterator[tuple[str, bool]]:
    assert ours.memory
    if rival:
        speedup = rival.seconds / ours.seconds
        yield f"{speedup:.2f}x as fast as {case.rival}, target {variant.speedup}x", speedup >= variant.speedup
    if case.most_memory:
        yield f"under {case.most_memory // MB} MB", ours.memory < case.most_memory
    elif rival and rival.memory and case.outcome:
        yield f"memory within {case.rival}'s", ours.memory <= rival.memory
    if case.most_output and rival and rival.output and ours.output:
        ratio = ours.output / rival.output
        yield f"output {ratio:.2f}x, at most {case.most_output}x", ratio <= case.most_output


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
