"""Seeded sequences of delta-rs's writes and laketune's commands, each working on what the other left."""

import random

import pytest
from deltalake import DeltaTable

from harness import deltalog, laketune
from harness.ledger import Ledger

STEPS = 30


@pytest.mark.parametrize("seed", range(4))
def test_random_sequence_keeps_rows(seed, tmp_path):
    chance = random.Random(seed)
    struct_stats = {"delta.checkpoint.writeStatsAsStruct": "true"} if seed % 2 else None
    ledger = Ledger(tmp_path / "table", appends=3, rows=200, properties=struct_stats)
    table = ledger.table

    def command(*arguments):
        return lambda: laketune.result(*arguments, table)

    def expire():
        deltalog.backdate(table)
        laketune.result("checkpoint", table, "--clean-log")

    moves = [
        ledger.append,
        ledger.delete,
        ledger.merge,
        lambda: DeltaTable(table).create_checkpoint(),
        lambda: DeltaTable(table).optimize.compact(),
        lambda: laketune.result("set", table, f"delta.checkpointInterval={chance.randint(1, 5)}"),
        command("optimize"),
        command("optimize", "--where", "part < 2", "--verify", "counts"),
        command("checkpoint"),
        command("vacuum", *laketune.NO_RETENTION),
        command("vacuum", "--lite", *laketune.NO_RETENTION),
        expire,
    ]
    for move in chance.choices(moves, weights=[3, 2, 2] + [1] * (len(moves) - 3), k=STEPS):
        move()
        ledger.confirm()
