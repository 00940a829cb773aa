"""Metrics of a table that keeps a row for each version of a thing."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import date

from sodagen.checks.base import QueryWithoutHistory
from sodagen.checks.measures import ROWS
from sodagen.checks.periods import Scope
from sodagen.checks.traits import NOTHING
from sodagen.sql.terms import ALL, Raw, RowSet, Term, aliased, as_flag, call, count_where, numbered, sql
from sodagen.table import Column, Type

NEVER = date(2099, 1, 1)  # an end from here on stands for none
TRUE_WORDS = ("1", "t", "true", "y", "yes", "current", "active")


@dataclass(frozen=True)
class Versions:
    key: tuple[Column, ...]
    start: Column
    end: Column
    last_day: bool = False  # the end is a version's last day, not the next one's first

    @property
    def is_open(self) -> Term:
        return sql("{0} IS NULL OR {0} >= {1}", self.end, NEVER)

    def in_order(self, rows: RowSet) -> RowSet:
        """Each with the start of the next, as `sodagen_next`."""
        key = tuple(call("window_key", column) for column in self.key)
        following = sql("LEAD({0}) OVER (PARTITION BY {1} ORDER BY {0}, {2})", self.start, key, self.end)
        named = dict.fromkeys(
            call("as_stored", column.stored) for column in (*self.key, self.start, self.end)
        )
        return RowSet.of(rows.select(*named, aliased(following, "sodagen_next")), "versions")


@dataclass(frozen=True)
class OfVersions(QueryWithoutHistory):
    versions: Versions
    unit, shows = "rows", NOTHING

    @abstractmethod
    def offenders(self, rows: RowSet) -> RowSet: ...

    def query(self, scope: Scope) -> Term:
        return self.offenders(scope.rows()).select(ROWS)

    def failing_rows(self, rows: RowSet) -> Term:
        return self.offenders(rows).select(ALL)


@dataclass(frozen=True)
class CurrentRows(OfVersions):
    """Keys with several rows that have not ended or, unless they `may_end`, with none."""

    may_end: bool = False
    unit = "keys"
    kind = "current_versions"

    def offenders(self, rows: RowSet) -> RowSet:
        key, current = self.versions.key, aliased(count_where(self.versions.is_open), "current_rows")
        by_key = RowSet.of(rows.select(*numbered(key), current, group_by=key), "by_key")
        return by_key.where(sql("current_rows > 1" if self.may_end else "current_rows <> 1"))


class Overlaps(OfVersions):
    kind = "version_overlaps"

    def offenders(self, rows: RowSet) -> RowSet:
        sign = "<=" if self.versions.last_day else "<"
        overlaps = sql(
            f"sodagen_next IS NOT NULL AND ({{0}} IS NULL OR sodagen_next {sign} {{0}})", self.versions.end
        )
        return self.versions.in_order(rows).where(overlaps)


class Gaps(OfVersions):
    """An end may lie a second before the next start."""

    kind = "version_gaps"

    def offenders(self, rows: RowSet) -> RowSet:
        end = self.versions.end
        ends = (call("timestamp", one) for one in (end, Raw("sodagen_next")))
        gap = sql("{0} > {1}", call("hours_between", *ends), 24.01 if self.versions.last_day else 0.001)
        return self.versions.in_order(rows).where(gap)


@dataclass(frozen=True)
class WrongFlag(OfVersions):
    flag: Column
    kind = "wrong_current_flag"

    def offenders(self, rows: RowSet) -> RowSet:
        is_set: Term = sql("{0} = {1}", self.flag, True)
        if self.flag.type is not Type.BOOLEAN:
            is_set = sql("LOWER({0}) IN ({1})", call("text", self.flag), TRUE_WORDS)
        return rows.where(
            sql("{0} IS NULL OR {1} <> {2}", self.flag, as_flag(is_set), as_flag(self.versions.is_open))
        )
