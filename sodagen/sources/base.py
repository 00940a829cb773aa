"""What the rest of sodagen asks of an engine, and what is the same for all of them."""

import logging
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from math import isfinite
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import polars as pl

from sodagen.checks.periods import local_time
from sodagen.common.progress import remark, steps
from sodagen.errors import InputError, ServiceError, did_you_mean
from sodagen.settings.model import Settings
from sodagen.sql.dialect import Dialect
from sodagen.sql.terms import Part, RowSet, Term, call, native, numbered
from sodagen.table import PLAIN_TYPES, Column, Table, Type

Result = TypeVar("Result")
TAG = "/* sodagen */"
RETRY_PAUSES = (0.5, 2, 5)  # seconds
CANCEL_SECONDS = 10
LONGEST_TEXT = 2000  # characters
GIGABYTE = 10**9
LOG = logging.getLogger("sodagen.sql")
DTYPES: Mapping[Type, pl.DataType] = {
    Type.INTEGER: pl.Int64(),
    Type.DECIMAL: pl.Float64(),
    Type.FLOAT: pl.Float64(),
    Type.BOOLEAN: pl.Boolean(),
    Type.TEXT: pl.String(),
    Type.LABEL: pl.String(),
    Type.DATE: pl.Date(),
    Type.TIMESTAMP: pl.Datetime("us"),
    Type.ZONED: pl.Datetime("us"),
}


def for_profile(column: Column, zone: str) -> Term:
    """Long text is cut, so that a few huge cells cannot fill our memory."""
    return call("head", column, LONGEST_TEXT) if column.type is Type.TEXT else fetchable(column, zone)


def fetchable(column: Column, zone: str) -> Term:
    """The column in a type that every driver hands over intact."""
    if column.type is Type.LABEL:
        return call("text", column)
    if column.type is Type.DECIMAL:
        return call("float", column)
    if column.type in (Type.DATE, Type.TIMESTAMP, Type.ZONED):
        return call("readable_time", column, local_time(column, zone))
    return column


def from_text(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    """For drivers that hand some types over as text."""
    if values.dtype != pl.String:
        # A UInt64 is too large only if it is a hash, whose sign means nothing.
        return values.cast(dtype, wrap_numerical=True)
    if dtype == pl.Boolean:
        return values == "t"
    if dtype == pl.Date:
        return values.str.to_date("%Y-%m-%d", strict=False)
    if dtype == pl.Datetime:
        return values.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False, time_unit="us")
    return values.cast(dtype, strict=False)


def type_of(declared: str, patterns: Mapping[str, Type]) -> Type:
    return next(
        (type_ for pattern, type_ in patterns.items() if re.fullmatch(pattern, declared)), Type.UNPARSED
    )


def partition_columns(table: Table) -> list[Column]:
    return [c for c in table.columns if c.name in table.partition and c.type in PLAIN_TYPES]


def by_column(columns: Sequence[Column], rows: Sequence[Sequence[Any]]) -> dict[str, pl.Series]:
    return {column.name: pl.Series(column.name, [row[n] for row in rows]) for n, column in enumerate(columns)}


def without_values(message: str) -> str:
    """An error's first line. That of a failed conversion quotes the value, which may be personal."""
    line = message.strip().partition("\n")[0][:400]
    return (
        re.sub(r"""['"].*['"]|(?<=: )[^:]*$""", "a value", line)
        if re.search(
            r"(?i)cast|conver|pars|invalid (format|value|date|time|input syntax)|bad \w+ value", line
        )
        else line
    )


class RefusedQuery(InputError):
    """Our own SQL runs, so it is the user's that is at fault. Callers that know which say so."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} Check `where` and `period_filter`.")
        self.cause = cause


class Source(ABC):
    """A connection that only reads. Each query is tagged, logged, timed, and retried if need be."""

    title: ClassVar[str]
    scan_rows: ClassVar[int]  # the default of the setting max_scan_rows
    dialect: Dialect
    counts_by_metadata = True  # the rows of a partition, without reading them
    size_query: ClassVar[str] = ""  # for a table's schema and name
    is_in_process = False  # and so a further scan is neither billed nor felt by others
    guesses_types = False  # from the values, as in a CSV file

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.others: dict[str, str] = {}  # the further tables that checks read, and how to find each again
        self.learned: dict[str, str] = {}  # settings that the data itself settled
        self.unreadable_shares: dict[str, float] = {}  # of a file's cells that count as empty, by column

    @abstractmethod
    def tables(self, schema: str | None = None) -> list[tuple[str, str]]:
        """Schema and name of each table and view. Those outside `schema`, if given, may be left out."""

    def whole_tables(self, schema: str | None) -> list[tuple[str, str]]:
        """The same, less those that are partitions of another."""
        return self.tables(schema)

    @abstractmethod
    def describe(self, schema: str, name: str) -> Table: ...

    def views(self) -> list[tuple[str, str, str]]:
        """Schema, name and query of each."""
        return []

    def partitions(self, table: Table) -> dict[str, pl.Series]:
        """From metadata alone: for the partition columns, a value from each partition, in step."""
        return {}

    def size(self, table: Table) -> int | None:
        """In bytes, from metadata alone. A view has none."""
        found = self.rows(native(self.size_query, table.schema or "", table.name)) if self.size_query else []
        return int(found[0][0]) if found and found[0][0] is not None else None

    @abstractmethod
    def for_soda(self, table: Table, version: int, folder: Path) -> dict[str, Any]:
        """How Soda's worker reaches the table: by `connection`, `spark`, or `parquet` in the folder.

        It sets any `environment` variables for the scan.
        """

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def fetch_rows(self, statement: str) -> Sequence[Sequence[Any]]: ...

    def fetch_frame(self, statement: str, dtypes: Sequence[pl.DataType]) -> pl.DataFrame:
        schema = {f"c{index}": dtype for index, dtype in enumerate(dtypes)}
        return pl.DataFrame(self.fetch_rows(statement), schema, orient="row", strict=False)

    @abstractmethod
    def cancel(self) -> None:
        """Stops the running query on the server. It is called from another thread."""

    @abstractmethod
    def failure(self, error: Exception) -> Exception:
        """Ours for one of the driver's errors: a ConnectionError if trying again may help."""

    def first_rows(
        self, rows: RowSet, values: Sequence[Part], limit: int, schema: Mapping[str, pl.DataType]
    ) -> pl.DataFrame:
        """Whichever are cheapest to read."""
        return self.frame(rows.select(*numbered(values), limit=limit), schema)

    def bytes_billed(self, query: Part) -> int | None:
        """From a dry run, where queries are billed by the byte."""
        return None

    def cost(self, query: Part) -> float | None:
        """The planner's estimate, in pages read one after another, where indexes decide it."""
        return None

    def too_expensive(self) -> InputError:
        return InputError(
            f"{self.title} would bill more than {self.settings.max_gigabytes_billed:g} GB for this table. "
            "Read less with --include-columns or --where, or raise --max-gigabytes-billed."
        )

    def narrow_to(self, statements: Iterable[str]) -> bool:
        """Whether `for_soda` now gives other rows: only those that these may read."""
        return False

    def keep_newest(self, rows: int) -> None:  # noqa: B027
        """For a stream, which cannot be sampled without being read: older rows are passed over."""

    def offsets_at(self, millis: int) -> Mapping[int, int]:
        """For a stream: how far each partition has come by that time."""
        return {}

    def resume(self, ends: Mapping[int, Mapping[int, int]]) -> None:  # noqa: B027
        """With what `offsets_at` gave when earlier windows were checked, by its time."""

    def unreadable_cells(self, condition: Term) -> dict[str, int]:
        """By column, in the rows that meet the condition."""
        return {}

    def reconnect(self) -> None:  # noqa: B027
        """For the drivers that do not do so by themselves."""

    def release(self) -> None:  # noqa: B027
        """Lets go of any locks, before a long pause."""

    def within_memory(self) -> AbstractContextManager[None]:
        """For an engine in our own process, around a query that holds all keys of a table."""
        return nullcontext()

    def lent_to_soda(self) -> AbstractContextManager[None]:
        """For an engine that only one process can have open."""
        return nullcontext()

    def default_schema(self) -> str | None:
        return self.dialect.default_schema

    def default_catalog(self) -> str | None:
        """Where a name of two parts is looked up, on an engine whose queries can name several."""
        return None

    def rows(self, query: Part) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.run(query, self.fetch_rows)]

    def rows_of_each(
        self, queries: Sequence[Term], description: str, rows_read: int
    ) -> Iterator[Sequence[Sequence[Any]]]:
        """One query at a time, which is kind to a shared warehouse."""
        return map(self.rows, steps(queries, description))

    def number(self, query: Term) -> float | None:
        """None for NULL, NaN or an infinity."""
        found = self.rows(query)[0][0]
        return float(found) if found is not None and isfinite(found) else None

    def frame(self, query: Part, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
        frame = self.run(query, lambda statement: self.fetch_frame(statement, list(schema.values())))
        return pl.DataFrame(
            [values.cast(schema[name]).alias(name) for name, values in zip(schema, frame, strict=True)]
        )

    def rows_as_stored(
        self, table: Table, period: Part, rows: RowSet, dtype: pl.DataType = DTYPES[Type.DATE]
    ) -> pl.DataFrame:
        """Each row's period as `dtype`, then its columns, in types as near to theirs as the driver gives."""
        columns = [column for column in table.columns if column.type in PLAIN_TYPES]
        query = rows.select(*numbered([period, *(fetchable(column, "UTC") for column in columns)]))
        frame = self.frame(query, {"sodagen_period": dtype, **{c.name: DTYPES[c.type] for c in columns}})
        return frame.with_columns(
            frame[c.name].dt.replace_time_zone("UTC") for c in columns if c.type is Type.ZONED
        )

    def run(self, query: Part, fetch: Callable[[str], Result]) -> Result:
        statement = f"{TAG} {self.dialect.print(query)}"
        LOG.info("%s;", statement)
        return self.call(statement, fetch)

    def call(self, statement: str, fetch: Callable[[str], Result]) -> Result:
        """Within the time limit, and again if the connection is lost."""
        for pause in RETRY_PAUSES:
            try:
                return self._attempt(statement, fetch)
            except ConnectionError:
                remark(f"The connection to {self.title} was lost. Trying again in {pause:g} s.")
                time.sleep(pause)
                with suppress(ServiceError):
                    self.reconnect()
        try:
            return self._attempt(statement, fetch)
        except ConnectionError as error:
            raise ServiceError(f"The connection to {self.title} was lost, and stayed so: {error}") from None

    def _attempt(self, statement: str, fetch: Callable[[str], Result]) -> Result:
        """In a thread of its own, since a driver that is busy does not always notice Ctrl-C."""
        outcome: Future[Result] = Future()

        def work() -> None:
            try:
                outcome.set_result(fetch(statement))
            except BaseException as error:  # a panic in Rust is no Exception
                outcome.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            in_time = bool(wait([outcome], self.settings.query_seconds).done)
        finally:
            if not outcome.done():
                with suppress(Exception):  # the server may be gone
                    self.cancel()
                wait([outcome], CANCEL_SECONDS)
        if not in_time:
            raise ServiceError(
                f"A query ran for more than {self.settings.query_seconds:g} s. Raise SODAGEN_QUERY_SECONDS."
            )
        try:
            return outcome.result()
        except Exception as error:
            raise self.failure(error) from None

    def refusal(self, cause: str) -> InputError:
        return RefusedQuery(f"{self.title} refused a query: {cause.rstrip('.')}.")

    def table(self, name: str) -> Table:
        """The table that a user means by `name` or `schema.name`. The exact letter case comes first."""
        bare, default = re.sub('["`]', "", name), self.default_schema()
        known = self.tables(bare.partition(".")[0] if "." in bare else default)
        for fold in (str, str.casefold):
            found = [pair for pair in known if fold(bare) in (fold(pair[1]), fold(".".join(pair)))]
            found = [pair for pair in found if pair[0] == default] or found
            if len(found) == 1:
                return self.describe(*found[0])
            if found:
                raise InputError(f"{name} could be {_listed(found, ' or ')}. Give the full name.")
        spelt = [".".join(pair) if "." in bare else pair[1] for pair in known]
        hint = did_you_mean(bare, spelt) or (
            f" It has: {_listed(known[:10], ', ')}." if known else " Check its schema."
        )
        raise InputError(f"The source has no table {name}.{hint}")

    def other(self, name: str) -> Table:
        """A further table for checks to read."""
        table = self.table(name)
        self.others[str(table)] = str(table) if table.schema else name
        return table

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def logging_queries(path: Path | None) -> Iterator[None]:
    if not path:
        yield
        return
    try:
        handler = logging.FileHandler(path, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    level = LOG.level
    LOG.setLevel(logging.INFO)
    LOG.addHandler(handler)
    try:
        yield
    finally:
        LOG.removeHandler(handler)
        LOG.setLevel(level)
        handler.close()


def _listed(tables: Sequence[tuple[str, str]], separator: str) -> str:
    return separator.join(".".join(pair) for pair in tables)
