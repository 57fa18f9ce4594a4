"""Each maintenance command, with proof that it did its work. Whether the rows survived is for the peers to say."""

from pathlib import Path

import pyarrow.parquet as pq

from harness import deltalog, laketune
from harness.deltalog import Action, Snapshot
from harness.rows import physical


def optimize(table: Path, *flags: str) -> None:
    before = deltalog.snapshot(table)
    reported = laketune.result("optimize", table, *flags)
    after = _check_rewrite(before, reported)
    removed = before.files_not_in(after)
    for partition in before.partitions():
        # These tables hold no large files.
        small = [add for add in partition if not _is_vordered(add)]
        left = [add["path"] for add in small if add not in removed]
        assert len(small) < 2 or not left, f"optimize left small files unmerged: {left}"
    assert not any(map(_is_vordered, removed)), "optimize rewrote V-Ordered files"
    assert len(after.files) <= len(before.files)
    laketune.result("optimize", table, *flags)
    assert deltalog.snapshot(table).version == after.version, "a second optimize committed again"


def sort(table: Path, *flags: str, full: bool = False) -> None:
    """Expects a table in which no file is sorted that way yet, unless `full`."""
    before = deltalog.snapshot(table)
    after = _check_rewrite(before, laketune.result("optimize", table, *flags, *(["--full"] if full else [])))
    assert len(before.files_not_in(after)) == len(before.files), "some files were not sorted"
    laketune.result("optimize", table, *flags)
    assert deltalog.snapshot(table).version == after.version, "a second run sorted again"


def purge(table: Path, *flags: str) -> None:
    before = deltalog.snapshot(table)
    after = _check_rewrite(before, laketune.result("optimize", table, "--purge", *flags))
    columns = {field["name"] for field in physical(after.row_fields())}
    for add in after.files.values():
        assert not add.get("deletionVector"), f"purge left a deletion vector on {add['path']}"
        if after.properties.get("delta.columnMapping.mode") == "name":
            dropped = set(pq.read_schema(after.locate(add["path"])).names) - columns - {"_change_type"}
            assert not dropped, f"purge left the dropped columns {dropped} in {add['path']}"


def checkpoint(table: Path) -> None:
    before = deltalog.snapshot(table)
    laketune.result("checkpoint", table)
    assert deltalog.newest_checkpoint(table)[0] == before.version, "no checkpoint of the latest version"
    after = deltalog.snapshot(table)
    assert after.files.keys() == before.files.keys()
    assert (after.fields, after.properties, after.features) == (before.fields, before.properties, before.features)
    assert (after.transactions, after.domains) == (before.transactions, before.domains)


def clean_log(table: Path) -> None:
    """Expects a checkpoint of the latest version."""
    deltalog.backdate(table)
    laketune.result("checkpoint", table, "--clean-log")
    after = deltalog.snapshot(table)
    commits = [int(match[1]) for path in table.glob("_delta_log/*") if (match := deltalog.COMMIT.fullmatch(path.name))]
    if "inCommitTimestamp" not in after.features:  # Those commits carry their own age, which backdating leaves.
        assert commits == [after.version], "log clean-up left expired commits"


def vacuum(table: Path) -> None:
    """Expects backdated files."""
    before, sizes = deltalog.snapshot(table), _visible_files(table)
    reported = laketune.result("vacuum", table, *laketune.NO_RETENTION)
    left = _visible_files(table)
    live = {before.locate(add["path"]) for add in before.files.values()}
    assert not live & (sizes.keys() - left.keys()), "vacuum deleted live files"
    dead = {path for path in left.keys() - live if path.suffix == ".parquet"}
    assert not dead, f"vacuum left {dead}"
    assert reported["bytes_deleted"] == sum(sizes.values()) - sum(left.values())
    assert reported["files_deleted"] == len(sizes) - len(left)


def _check_rewrite(before: Snapshot, reported: Action) -> Snapshot:
    after = deltalog.snapshot(before.table)
    for verb, files in {"removed": before.files_not_in(after), "added": after.files_not_in(before)}.items():
        assert reported[f"files_{verb}"] == len(files), reported
        assert reported[f"bytes_{verb}"] == sum(add["size"] for add in files), reported
    for version in range(before.version + 1, after.version + 1):
        for action in deltalog.actions(deltalog.commit_file(before.table, version)):
            assert not action.keys() & {"protocol", "metaData", "cdc"}, action
            assert (action.get("add") or action.get("remove") or {}).get("dataChange", False) is False, action
    return after


def _is_vordered(add: Action) -> bool:
    return (add.get("tags") or {}).get("VORDER") == "true"


def _visible_files(table: Path) -> dict[Path, int]:
    def visible(name: str) -> bool:
        return not name.startswith(("_", ".")) or "=" in name or name == "_change_data"

    files = (path for path in table.rglob("*") if path.is_file() and all(map(visible, path.relative_to(table).parts)))
    return {path: path.stat().st_size for path in files}
