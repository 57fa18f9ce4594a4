"""The judges accept a right rewrite and reject each kind of wrong one. These rewrites are made without laketune."""

import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import deltalog, laketune, maintenance, wrapped
from harness.arrow import PyArrow
from harness.deltars import DeltaRs
from harness.outputs import BOUNDS_WITHHELD, faults
from harness.trial import Trial

IDS = list(range(7_000_000, 7_000_400))
ROWS = pa.table({"id": IDS, "real": [0.0, *(n / 3 for n in IDS[1:])]})
FORGED_MAXIMUM = (struct.pack("<q", IDS[-1]), struct.pack("<q", IDS[-2]))


@pytest.fixture(params=["pyarrow", "delta-rs", "Spark"])
def peer(request):
    return {"pyarrow": PyArrow(), "delta-rs": DeltaRs()}.get(request.param) or request.getfixturevalue("spark")


@pytest.fixture
def table(tmp_path):
    table = tmp_path / "table"
    table.mkdir()
    pq.write_table(ROWS[:200], table / "a.parquet")
    pq.write_table(ROWS[200:], table / "b.parquet")
    wrapped.adopt(table, ROWS.schema)
    return table


def trial_for(table, peer):
    return Trial(table, peer if peer.name == "Spark" else None)


def rewrite(table, rows=ROWS, forge=None, **stats):
    """Merges the two files. `forge` names the part of the output in which the greatest id is understated."""
    path = table / "merged.parquet"
    pq.write_table(rows, path, row_group_size=200, max_rows_per_page=50, use_dictionary=False, write_page_index=True)
    if forge:
        content, footer = path.read_bytes(), pq.read_metadata(path)
        last = footer.row_group(footer.num_row_groups - 1).column(footer.num_columns - 1)
        index_start, footer_start = last.data_page_offset + last.total_compressed_size, -footer.serialized_size - 8
        start, end = {"page index": (index_start, footer_start), "footer": (footer_start, -8)}[forge]
        assert FORGED_MAXIMUM[0] in content[start:end]
        path.write_bytes(content[:start] + content[start:end].replace(*FORGED_MAXIMUM) + content[end:])
    right = {"numRecords": len(rows), "minValues": {"id": IDS[0]}, "maxValues": {"id": IDS[-1]}, "nullCount": {"id": 0}}
    add = {"path": path.name, "size": path.stat().st_size, "stats": json.dumps(right | stats)}
    removes = [{"remove": {"path": name, "dataChange": False}} for name in ("a.parquet", "b.parquet")]
    common = {"partitionValues": {}, "modificationTime": 0, "dataChange": False}
    deltalog.commit(table, 1, [*removes, {"add": add | common}])


def test_right_rewrite_passes(table, peer):
    trial = trial_for(table, peer)
    rewrite(table)
    trial.judge(peer)
    trial.judge_outputs()
    assert not trial.excuses


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(ROWS.set_column(1, "real", [[-0.0, *ROWS["real"].to_pylist()[1:]]]), id="changed value"),
        pytest.param(ROWS[1:], id="lost row"),
        pytest.param(pa.concat_tables([ROWS, ROWS[:1]]), id="doubled row"),
    ],
)
def test_wrong_rows_fail(table, peer, rows):
    trial = trial_for(table, peer)
    rewrite(table, rows)
    with pytest.raises(AssertionError, match="reads other rows"):
        trial.judge(peer)


@pytest.mark.parametrize(
    ("peer", "fault"),
    [
        *((peer, {"maxValues": {"id": IDS[-2]}}) for peer in ("delta-rs", "Spark")),
        *((peer, {"forge": "footer"}) for peer in ("pyarrow", "delta-rs", "Spark")),
        *((peer, {"forge": "page index"}) for peer in ("delta-rs", "Spark")),
    ],
    indirect=["peer"],
    ids=str,
)
def test_wrong_bound_changes_an_answer(table, peer, fault):
    trial = trial_for(table, peer)
    rewrite(table, **fault)
    with pytest.raises(AssertionError, match="another answer"):
        trial.judge(peer)


@pytest.mark.parametrize(
    ("stats", "complaint"),
    [
        ({"minValues": {"id": IDS[1]}}, "is above"),
        ({"maxValues": {"id": IDS[-2]}}, "is below"),
        ({"minValues": {}}, "no minimum"),
        ({"nullCount": {"id": 1}}, "nullCount"),
        ({"numRecords": 1}, "numRecords"),
    ],
)
def test_wrong_statistics_fail(table, stats, complaint):
    trial = Trial(table, None)
    rewrite(table, **stats)
    with pytest.raises(AssertionError, match=complaint):
        trial.judge_outputs()


@pytest.mark.parametrize(
    ("tags", "complaint"),
    [({}, "numRecords"), ({BOUNDS_WITHHELD: "1"}, "WITHHELD 1"), ({BOUNDS_WITHHELD: "200"}, "every column has bounds")],
)
def test_needlessly_withheld_statistics_fail(table, tags, complaint):
    snapshot = deltalog.snapshot(table)
    add = next(iter(snapshot.files.values()))
    assert any(complaint in fault for fault in faults(snapshot, add | {"tags": tags}, ROWS.column_names))


@pytest.mark.parametrize(
    ("step", "complaint"),
    [(maintenance.optimize, "unmerged"), (maintenance.checkpoint, "no checkpoint")],
)
def test_doing_nothing_fails(table, monkeypatch, step, complaint):
    nothing = dict.fromkeys(("files_removed", "files_added", "bytes_removed", "bytes_added"), 0)
    monkeypatch.setattr(laketune, "result", lambda *_: nothing)
    with pytest.raises(AssertionError, match=complaint):
        step(table)


def test_stream_sees_a_rewrite_marked_as_a_change(table, spark):
    with spark.stream(table) as delivered:
        rewrite(table)
        assert delivered() == 0
        add = deltalog.snapshot(table).files.popitem()[1]
        deltalog.commit(table, 2, [{"add": add | {"dataChange": True}}])
        assert delivered() == len(ROWS)
