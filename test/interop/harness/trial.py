"""One table under test, beside an untouched copy that shows what each peer could read before."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from harness import deltalog, outputs, queries
from harness.arrow import PyArrow, count_rows
from harness.deltalog import Snapshot
from harness.deltars import DeltaRs
from harness.peer import Peer, UnreadableError, reading
from harness.queries import Query
from harness.rows import Rows
from harness.spark import Spark, remembered

T = TypeVar("T")


class Trial:
    """The true rows are Spark's reading of the untouched table or, failing that, pyarrow's.

    A peer is excused only from what it also gets wrong on the untouched table. Each excuse is kept in `excuses`.
    """

    def __init__(self, table: Path, spark: Spark | None) -> None:
        self.table = table
        self.before = deltalog.snapshot(Path(shutil.copytree(table, table.with_name("untouched"))))
        self.excuses: list[str] = []
        self._trusted: dict[str, Rows | None] = {}
        self._queries: dict[tuple[str, ...], list[Query]] = {}
        truth = remembered(self.before)
        if truth is None and spark:
            try:
                spark.remember(self.before)
                truth = remembered(self.before)
            except UnreadableError as error:
                self._excuse(spark, "the table", error)
        if truth is not None and len(truth.values) != (count := count_rows(self.before)):
            self.excuses.append(f"Spark, from the table: it reads {len(truth.values)} rows of {count}")
            truth = None
        self._trusted[Spark.name] = truth
        self.truth = PyArrow().read(self.before, [])[0] if truth is None else truth

    def now(self) -> Snapshot:
        return deltalog.snapshot(self.table)

    def could_read(self, peer: Peer) -> bool:
        return self._expected(peer) is not None

    def judge(self, peer: Peer, most_queries: int | None = None) -> None:
        """Fails unless the peer reads the true rows, and the true answers to filtered queries."""
        if (expected := self._expected(peer)) is None:
            return
        if (columns := tuple(expected.names)) not in self._queries:
            self._queries[columns] = queries.choose(expected)
        asked, now = self._queries[columns][:most_queries], self.now()
        try:
            everything, *answers = peer.read(now, asked)
        except UnreadableError:
            asked = [query for query in asked if self._answered_before(peer, query, expected)]
            everything, *answers = peer.read(now, asked)
        difference = everything.only(expected.names).difference(expected)
        assert not difference, f"{peer.name} reads other rows of {expected.names}:\n{difference}"
        for query, answer in zip(asked, answers, strict=True):
            difference = answer.only(expected.names).difference(query.answer(expected))
            if difference and self._answered_before(peer, query, expected):
                raise AssertionError(f"{peer.name} gives another answer to {query}:\n{difference}")

    def judge_files(self) -> None:
        self.judge(PyArrow())
        self.judge_outputs()
        self.judge(DeltaRs())

    def judge_commits(self, spark: Spark, most_queries: int | None = 0) -> None:
        """Has Spark read laketune's commits, before a checkpoint hides them."""
        ours = range(self.before.version + 1, self.now().version + 1)
        if not ours:
            return
        self.judge(spark, most_queries)
        if history := self.unless_excused(spark, "history", spark.history):
            assert {history[version] for version in ours} <= {"OPTIMIZE", "REORG"}
        self.judge_change_feed(spark)

    def judge_change_feed(self, spark: Spark) -> None:
        has_feed = self.before.properties.get("delta.enableChangeDataFeed") == "true"
        if has_feed and self.now().version > self.before.version:
            assert spark.changes_since(self.table, self.before.version) == 0, "the change feed shows rewritten rows"

    def judge_outputs(self) -> None:
        """Fails if the log misdescribes a new file."""
        now, readable = self.now(), self._expected(PyArrow())
        for add in now.files_not_in(self.before):
            faults = list(outputs.faults(now, add, readable.names if readable else []))
            assert not faults, f"{add['path']}: {'; '.join(faults)}"

    def unless_excused(self, peer: Peer, what: str, action: Callable[[Snapshot], T]) -> T | None:
        """The action's result. If it fails, it must also fail on the untouched table."""
        try:
            with reading():
                return action(self.now())
        except UnreadableError as failure:
            try:
                with reading():
                    action(self.before)
            except UnreadableError as error:
                self._excuse(peer, what, error)
                return None
            raise AssertionError(f"{peer.name} now fails at {what}: {failure}") from None

    def _expected(self, peer: Peer) -> Rows | None:
        """The true rows, in those columns that the peer reads rightly from the untouched table."""
        if peer.name not in self._trusted:
            self._trusted[peer.name] = None
            try:
                rows = peer.read(self.before, [])[0].only(self.truth.names)
            except UnreadableError as error:
                self._excuse(peer, "the table", error)
                return None
            suspects = rows.names if rows.difference(self.truth.only(rows.names)) else []
            wrong = [name for name in suspects if rows.only([name]).difference(self.truth.only([name]))]
            if wrong:
                self._excuse(peer, f"columns {wrong}", "it reads other values than Spark")
            if right := set(rows.names) - set(wrong):
                self._trusted[peer.name] = self.truth.only(right)
        return self._trusted[peer.name]

    def _answered_before(self, peer: Peer, query: Query, expected: Rows) -> bool:
        with suppress(UnreadableError):
            if not peer.read(self.before, [query])[1].only(expected.names).difference(query.answer(expected)):
                return True
        self._excuse(peer, str(query)[:100], "no right answer")
        return False

    def _excuse(self, peer: Peer, what: str, why: object) -> None:
        self.excuses.append(f"{peer.name}, from {what}: {str(why).splitlines()[0][:160]}")
