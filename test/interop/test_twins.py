"""Every judge must answer and change a maintained copy of a random table as it does an untouched one."""

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from harness.judges import DELTALAKES, SPARKS
from harness.twin.comparison import Comparison
from harness.twin.design import involves_spark

QUICK_SEEDS = range(12)
FULL_SEEDS = range(48)
TOPICS = ["scan", "filter", "aggregate", "DELETE", "UPDATE", "MERGE", "overwrite", "later scan"]
DIFFERENCES_SHOWN = 20


def seeds_of(config):
    if config.option.twin_seeds:
        first, _, last = config.option.twin_seeds.partition("-")
        seeds = range(int(first), int(last or first) + 1)
    else:
        seeds = FULL_SEEDS if config.option.full else QUICK_SEEDS
    return [seed for seed in seeds if not (config.option.no_spark and involves_spark(seed))]


def panel_of(config, seed):
    with_spark = involves_spark(seed) or (config.option.full and not config.option.no_spark)
    return [*SPARKS, *DELTALAKES] if with_spark else DELTALAKES


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", seeds_of(metafunc.config))


@pytest.fixture(scope="module")
def outcome_of(request, judges, tmp_path_factory):
    """A function that returns a seed's outcome. The selected seeds run two at a time, so that few judges wait."""
    config, scratch = request.config, tmp_path_factory.mktemp("twins")

    def compare(seed):
        folder = scratch / str(seed)
        outcome = Comparison(seed, folder, judges, panel_of(config, seed), thorough=config.option.full).run()
        if not outcome.differences:
            shutil.rmtree(folder)
        return outcome

    pool = ThreadPoolExecutor(2)
    start = cache(lambda seed: pool.submit(compare, seed))
    for item in request.session.items:
        if item.function is test_twins_agree:
            start(item.callspec.params["seed"])
    yield lambda seed: start(seed).result()
    pool.shutdown(cancel_futures=True)


def test_twins_agree(seed, outcome_of, pytestconfig):
    outcome = outcome_of(seed)
    if outcome.differences:
        again = f"--twin-seeds {seed}{' --full' if pytestconfig.option.full else ''}"
        heading = f"seed {seed} has {len(outcome.differences)} differences. To repeat it: {again}"
        pytest.fail("\n".join([heading, *outcome.story, *outcome.differences[:DIFFERENCES_SHOWN]]), pytrace=False)


def test_enough_was_compared(outcome_of, pytestconfig, record_property):
    """A judge is excused where it is wrong on the untouched copy, which must not become the rule."""
    seeds = seeds_of(pytestconfig)
    if len(seeds) < len(QUICK_SEEDS):
        pytest.skip("too few seeds to cover every judge and statement")
    outcomes = [outcome_of(seed) for seed in seeds]
    compared = sum((outcome.compared for outcome in outcomes), Counter())
    excused = sum((outcome.excused for outcome in outcomes), Counter())
    record_property("excuses", [f"{excused.total()} answers, beside {compared.total()} that were compared"])

    idle = [seed for seed, outcome in zip(seeds, outcomes, strict=True) if not outcome.files_rewritten]
    assert len(idle) <= len(seeds) // 12, f"laketune rewrote nothing for the seeds {idle}"
    assert compared.total() >= 3 * excused.total(), f"too many answers were excused: {excused}"
    for judge in {name for seed in seeds for name in panel_of(pytestconfig, seed)}:
        tables = sum(judge in panel_of(pytestconfig, seed) for seed in seeds)
        for topic in TOPICS:
            if (judge, topic) != ("deltalake-0.18.2", "aggregate"):  # It has no SQL.
                assert compared[judge, topic] >= tables / 6, f"{judge}: {topic} was hardly compared on {tables} tables"
