"""Pages that laketune patches while they are still compressed, as the peers' own Snappy decoders read them."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from harness import deltalog, laketune
from harness.arrow import PyArrow
from harness.deltars import DeltaRs
from harness.rows import new_field

WORDS = ["almond", "barley", "cherry", "damson", "endive", "fennel", "garlic", "hazel"]
SPLICED_BYTES = 32 << 10


def phrase(chance, words):
    return " ".join(chance.choices(WORDS, k=words))


def add(path, size, stats):
    file = {"path": path, "partitionValues": {}, "size": size, "modificationTime": 1, "dataChange": True}
    return {"add": file | {"stats": json.dumps(stats, separators=(",", ":"))}}


def test_peers_read_a_compaction_of_spliced_dictionaries(spark, tmp_path):
    chance, rows, adds = random.Random(1), [], []
    for number in range(24):
        texts = [f"{chance.getrandbits(48):x} {phrase(chance, 12)}" for _ in range(1500)]
        for row in chance.sample(range(1, len(texts)), 8):
            texts[row] = chance.choice([None, texts[chance.randrange(row)]])
        part, path = list(enumerate(texts, len(rows))), tmp_path / f"{number}.parquet"
        pq.write_table(pa.table({"id": [key for key, _ in part], "text": texts}), path, compression="snappy")
        chunk = pq.read_metadata(path).row_group(0).column(1)
        assert chunk.data_page_offset - chunk.dictionary_page_offset > SPLICED_BYTES
        rows += part
        adds.append(add(path.name, path.stat().st_size, {"numRecords": len(part)}))
    deltalog.commit(tmp_path, 0, deltalog.definition([new_field("id", "long"), new_field("text", "string")], []) + adds)

    laketune.result("optimize", tmp_path)
    snapshot = deltalog.snapshot(tmp_path)
    (output,) = snapshot.files.values()
    chunk = pq.read_metadata(snapshot.locate(output["path"])).row_group(0).column(1)
    assert "PLAIN" in chunk.encodings, "the output never left its dictionary"
    for peer in (PyArrow(), DeltaRs(), spark):
        assert sorted(peer.read(snapshot, [])[0].values) == rows, peer.name


def test_peers_read_checkpoints_of_trimmed_statistics(spark, tmp_path):
    chance, columns = random.Random(2), [f"c{n}" for n in range(16)]
    live = {
        f"{number}.parquet": {
            "numRecords": number + 1,
            "minValues": {column: f"a {phrase(chance, 3)}" for column in columns},
            "maxValues": {column: f"z {phrase(chance, 3)}" for column in columns},
            "nullCount": dict.fromkeys(columns, 0),
        }
        for number in range(4000)
    }
    definition = deltalog.definition([new_field(column, "string") for column in columns], [])
    deltalog.commit(tmp_path, 0, definition + [add(path, 1, stats) for path, stats in live.items()])
    laketune.result("checkpoint", tmp_path)

    for version in (1, 2):
        removed = chance.sample(sorted(live), 12)
        deltalog.commit(tmp_path, version, [{"remove": {"path": path, "dataChange": True}} for path in removed])
        live = {path: stats for path, stats in live.items() if path not in removed}
        laketune.result("checkpoint", tmp_path)
        deltalog.commit_file(tmp_path, version - 1).unlink()  # No reader can fall back on the commits.

        by_arrow = deltalog.snapshot(tmp_path).files.values()
        assert {file["path"]: json.loads(file["stats"]) for file in by_arrow} == live
        by_delta_rs = pa.table(DeltaTable(tmp_path).get_add_actions(flatten=False)).to_pylist()
        names = {"numRecords": "num_records", "minValues": "min", "maxValues": "max", "nullCount": "null_count"}
        assert {file["path"]: {key: file[name] for key, name in names.items()} for file in by_delta_rs} == live
        assert {path: json.loads(stats) for path, stats in spark.statistics(tmp_path).items()} == live
