"""A topic's messages, copied to a local folder as queries come to need their minutes.

A message belongs to the highest timestamp that its partition has had up to it, which is how Kafka looks up
offsets by time. A late one may come before any newer one does. So a window that has been checked keeps the
offsets at which it ended, and what comes after them belongs to the next.
"""

import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from threading import Event

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from sodagen.common.progress import remark
from sodagen.errors import InputError
from sodagen.settings.model import Settings
from sodagen.sources.kafka.broker import MESSAGES, Broker, Offsets
from sodagen.sources.kafka.fields import Fields
from sodagen.sources.lakes.pruning import Need, need_of
from sodagen.sources.lakes.snapshot import Snapshot
from sodagen.table import OWN_TIME, UNPARSED, WINDOW_TIME

MINUTE = 60_000  # milliseconds
MINUTES = 93 * 1440  # up to the newest message, that can be read
SAMPLE = 5000  # of the newest messages, which tell the fields
TIME = pl.Datetime("us", "UTC")


class Topic:
    """To the source it is a lake, with a file for each minute."""

    def __init__(self, url: str, folder: Path, settings: Settings) -> None:
        self.stopped, self._folder = Event(), folder
        self._broker = Broker(url, settings, self.stopped)
        try:
            sample = self._newest()
            self._fields = Fields(sample["value"], settings.column_types)
            if not self._fields.types:
                raise InputError(f"{self._broker.topic} has no JSON objects to check. Name another topic.")
        except BaseException:
            self.close()
            raise
        now = 1000 * time.time()
        newest = sample.filter(pl.col("millis").is_between(0, now + 1440 * MINUTE))["millis"].to_list()
        self._newest_time = int(max(newest, default=now))
        self.resume({})
        self._oldest = 0  # the place of the first minute that is read
        self._needed: dict[str, list[int]] = {}
        self._files: dict[int, Path] = {}  # by the place of each minute that they hold
        self.snapshot = Snapshot(self._rows(sample[:0], {}, 0).schema, ())
        folder.mkdir()
        pq.write_table(self.snapshot.schema.empty_table(), folder / "columns.parquet")

    def resume(self, ends: Mapping[int, Offsets]) -> None:
        """Those of earlier windows that were checked, by their time. It comes before any is read."""
        self._ends, self._first = ends, max([self._newest_time, *ends]) // MINUTE + 1 - MINUTES
        places = pl.int_range(MINUTES, eager=True).alias("place")
        low = (1000 * MINUTE * (self._first + places)).cast(TIME)
        bounds = places.to_frame().with_columns(low_0=low, high_0=low.dt.offset_by("59s999ms"), nulls_0=0)
        self._bounds = bounds.to_arrow()

    def _newest(self) -> pl.DataFrame:
        starts, ends = self._broker.held
        first = {n: max(starts[n], ends[n] - SAMPLE // len(ends) - 1) for n in ends}
        return pl.concat([pl.DataFrame(schema=MESSAGES), *self._broker.messages(first, ends)])

    def keep_newest(self, rows: int) -> None:
        starts, ends = self._broker.held
        if sum(ends.values()) - sum(starts.values()) > rows:

            def fits(place: int) -> bool:
                return sum(ends.values()) - sum(self._offsets_at(place).values()) <= rows

            self._oldest = bisect_left(range(MINUTES), True, key=fits)
            remark(f"Reading the newest {rows:,} messages. For more, raise --max-scan-rows.")

    @property
    def copies(self) -> list[Path]:
        return self._copies_of(sorted(self._files))

    def _copies_of(self, places: Iterable[int]) -> list[Path]:
        return [self._folder / "columns.parquet", *dict.fromkeys(self._files[place] for place in places)]

    def partitions(self) -> dict[str, pl.Series]:
        return {}

    def fetch(self, statements: Iterable[str], table: str) -> list[Path]:
        """The copies of the minutes that these may read."""
        needs = (need_of(statement, table, {WINDOW_TIME: 0}, ()) for statement in dict.fromkeys(statements))
        wanted = sorted({n for need in needs if need for n in self._places(need) if n >= self._oldest})
        self.stopped.clear()
        lacking = (place for place in wanted if place not in self._files)
        for _, run in groupby(enumerate(list(lacking)), lambda pair: pair[1] - pair[0]):
            places = [place for _, place in run]
            path = self._folder / f"{places[0]}.parquet"
            with pq.ParquetWriter(path, self.snapshot.schema) as writer:
                for batch in self._read(places[0], places[-1] + 1):
                    writer.write_table(batch)
            self._files |= dict.fromkeys(places, path)
        return self._copies_of(wanted)

    def _places(self, need: Need) -> list[int]:
        if need.files not in self._needed:
            self._needed[need.files] = need.places_in(self._bounds)
        return self._needed[need.files]

    def offsets_at(self, millis: int) -> dict[int, int]:
        known = [offsets for end, offsets in self._ends.items() if end >= millis]
        found = self._broker.offsets_at(millis)
        return {n: min([offset, *(one.get(n, 0) for one in known)]) for n, offset in found.items()}

    def _offsets_at(self, place: int) -> dict[int, int]:
        return self.offsets_at(MINUTE * (self._first + place))

    def _read(self, first: int, end: int) -> Iterator[pa.Table]:
        highest = dict[int, int]()
        for batch in self._broker.messages(self._offsets_at(first), self._offsets_at(end)):
            yield self._rows(batch, highest, MINUTE * (self._first + first))

    def _rows(self, batch: pl.DataFrame, highest: dict[int, int], start: int) -> pa.Table:
        """`highest` has each partition's time so far, and is kept up to date."""
        before = pl.col("partition").replace_strict(highest, default=start, return_dtype=pl.Int64)
        ended = (
            pl.when(pl.col("offset") >= pl.col("partition").replace_strict(offsets, default=0)).then(end)
            for end, offsets in self._ends.items()
            if end > start
        )
        so_far = pl.col("millis").cum_max().over("partition")
        batch = batch.with_columns(time=pl.max_horizontal(so_far, before, *ended))
        highest.update(batch.group_by("partition").agg(pl.max("time")).rows())
        batch = batch.drop_nulls("value")  # a tombstone deletes a key, and is no row
        times = {WINDOW_TIME: batch["time"], OWN_TIME: batch["millis"]}
        rows = self._fields.of(batch["value"])
        own = ((1000 * values).cast(TIME).alias(name) for name, values in times.items())
        return pl.DataFrame([*rows.get_columns()[:-1], *own, rows[UNPARSED]]).to_arrow()

    def close(self) -> None:
        self._broker.close()
