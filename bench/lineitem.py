"""Seeded rows and statistics shaped like TPC-H's lineitem: 16 nullable columns."""

import json
from datetime import date, timedelta
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MONEY = "decimal(12,2)"
COLUMNS = {
    **dict.fromkeys(("l_orderkey", "l_partkey", "l_suppkey"), "long"),
    "l_linenumber": "integer",
    **dict.fromkeys(("l_quantity", "l_extendedprice", "l_discount", "l_tax"), MONEY),
    **dict.fromkeys(("l_returnflag", "l_linestatus"), "string"),
    **dict.fromkeys(("l_shipdate", "l_commitdate", "l_receiptdate"), "date"),
    **dict.fromkeys(("l_shipinstruct", "l_shipmode", "l_comment"), "string"),
}
VOCABULARY = """
furiously slyly carefully blithely quickly fluffily silently daringly busily ruthlessly finally ironically evenly
boldly quietly packages requests accounts deposits foxes ideas theodolites pinto beans instructions dependencies
excuses platelets asymptotes courts dolphins multipliers warthogs frets dinos attainments patterns forges braids frays
dugouts notornis epitaphs pearls tithes waters orbits gifts sheaves depths sentiments decoys realms pains grouches
sleep wake are cajole haggle nag use boost affix detect integrate maintain nod was lose sublate solve thrash promise
engage hinder print breach eat grow impress mold poach serve run dazzle snooze doze unwind kindle play hang believe
special pending unusual express furious sly careful blithe quick fluffy slow quiet ruthless thin close dogged regular
final ironic even bold silent about above according across after against along among around at before behind the
"""
WORDS = VOCABULARY.split()
MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]
INSTRUCTIONS = ["COLLECT COD", "DELIVER IN PERSON", "NONE", "TAKE BACK RETURN"]
DAYS = [str(date(1992, 1, 1) + timedelta(i)) for i in range(2600)]
NULL_COUNTS = ",".join(f'"{name}":' + ("%d" if name in ("l_receiptdate", "l_comment") else "0") for name in COLUMNS)


def rows(rng: np.random.Generator, count: int, first_key: int) -> pa.Table:
    lines = rng.integers(1, 8, count)
    order = np.repeat(np.arange(count), lines)[:count]
    line_number = np.arange(count) - (np.cumsum(lines) - lines)[order] + 1
    part, quantity = rng.integers(1, 2_000_001, count), rng.integers(1, 51, count)
    ordered = rng.integers(8035, 10441, count)[order]
    shipped = ordered + rng.integers(1, 122, count)
    received = shipped + rng.integers(1, 31, count)
    comment = _comments(rng, count)
    columns = [
        first_key + order,
        part,
        rng.integers(1, 100_001, count),
        line_number.astype(np.int32),
        _money(quantity * 100),
        _money(quantity * (90000 + part // 10 % 20001 + 100 * (part % 1000))),
        _money(rng.integers(0, 11, count)),
        _money(rng.integers(0, 9, count)),
        pa.array(["A", "R", "N"]).take(np.where(received <= 9298, rng.integers(0, 2, count), 2)),
        pa.array(["F", "O"]).take((shipped > 9298).astype(np.int32)),
        _dates(shipped),
        _dates(ordered + rng.integers(30, 91, count)),
        _dates(received, rng.random(count) < 0.05),
        pa.array(INSTRUCTIONS).take(rng.integers(0, 4, count)),
        pa.array(MODES).take(rng.integers(0, 7, count)),
        comment,
    ]
    return pa.table(columns, names=list(COLUMNS))


def skew(rng: np.random.Generator, table: pa.Table) -> pa.Table:
    """Half of the part keys lie in a 256th of their range, and half of the shipments in the last ten weeks."""
    parts = pa.array(1 + (2e12 * rng.random(len(table)) ** 8).astype(np.int64))
    shipped = _dates(10_561 - rng.exponential(100, len(table)).astype(np.int64))
    for name, column in {"l_partkey": parts, "l_shipdate": shipped}.items():
        table = table.set_column(table.column_names.index(name), name, column)
    return table


def stats(table: pa.Table) -> str:
    low, high = {}, {}
    for name, delta_type in COLUMNS.items():
        spell = {MONEY: float, "long": int, "integer": int}.get(delta_type, str)
        bounds = pc.min_max(table[name]).as_py()
        low[name], high[name] = spell(bounds["min"]), spell(bounds["max"])
    nulls = {name: table[name].null_count for name in COLUMNS}
    summary = {"numRecords": len(table), "minValues": low, "maxValues": high, "nullCount": nulls}
    return json.dumps(summary, separators=(",", ":"))


def invented_stats(random: Random, file_number: int, count: int) -> str:
    """Plausible statistics for a file that does not exist. Formatted directly, since a million are needed."""
    bits = random.getrandbits

    def bounds(high: int) -> str:
        day = 2400 * high + bits(7)
        return (
            f'{{"l_orderkey":{file_number * 200000 + high * count},"l_partkey":{high * 1990000 + bits(13)},'
            f'"l_suppkey":{high * 99000 + bits(9)},"l_linenumber":{1 + 6 * high},"l_quantity":{1 + 49 * high}.00,'
            f'"l_extendedprice":{900 + high * 99000 + bits(10)}.{bits(6):02d},"l_discount":0.{high}0,'
            f'"l_tax":0.0{8 * high},"l_returnflag":"{"AR"[high]}","l_linestatus":"{"FO"[high]}",'
            f'"l_shipdate":"{DAYS[day]}","l_commitdate":"{DAYS[day + bits(5)]}",'
            f'"l_receiptdate":"{DAYS[day + bits(5)]}","l_shipinstruct":"{INSTRUCTIONS[-high]}",'
            f'"l_shipmode":"{MODES[-high]}",'
            f'"l_comment":"{("about", "waters")[high]} {WORDS[bits(7)]} {WORDS[bits(7)]}"}}'
        )

    nulls = NULL_COUNTS % (count // 20, count // 50)
    return f'{{"numRecords":{count},"minValues":{bounds(0)},"maxValues":{bounds(1)},"nullCount":{{{nulls}}}}}'


def _comments(rng: np.random.Generator, count: int) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(rng.integers(2, 7, count))]).astype(np.int32)
    weights = 1 / (np.arange(len(WORDS)) + 8.0)
    words = pa.array(WORDS).take(rng.choice(len(WORDS), offsets[-1], p=weights / weights.sum()))
    return pc.binary_join(pa.ListArray.from_arrays(offsets, words, mask=pa.array(rng.random(count) < 0.02)), " ")


def _money(cents: Any) -> pa.Array:
    raw = np.zeros((len(cents), 2), np.int64)
    raw[:, 0] = cents
    return pa.Array.from_buffers(pa.decimal128(12, 2), len(cents), [None, pa.py_buffer(raw)])


def _dates(days: Any, nulls: Any = None) -> pa.Array:
    return pa.array(days.astype(np.int32), mask=nulls).cast(pa.date32())
