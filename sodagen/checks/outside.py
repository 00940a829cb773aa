"""Metrics that reach outside the table, or are a person's own query."""

import re
from dataclasses import dataclass, replace

from sodagen.checks.comparisons import Query
from sodagen.checks.metrics import History, Measure, Orphaned, Series, count
from sodagen.checks.periods import Scope
from sodagen.sql import Part, Raw, Term, call, count_where, joined, sql
from sodagen.table import Column

PLACEHOLDER = re.compile(r"\bsodagen_(table|column|period|start|end)\b")


@dataclass(frozen=True)
class Orphans(Query):
    """Rows whose values are not in the other table: their number, or their percent of the filled ones."""

    orphaned: Orphaned
    percent: bool = False

    def query(self, scope: Scope) -> Term:
        strays = sql(Orphaned.COUNT)
        value = sql("COALESCE(100.0 * {0} / NULLIF(COUNT(v0), 0), 0)", strays) if self.percent else strays
        return sql("SELECT {0}\nFROM {1}", value, self.orphaned.beside_keys(scope.rows()))

    @staticmethod
    def finder_for(printed: str) -> str | None:
        """A query for the orphans themselves, from what `query` gave, on one line."""
        join = re.fullmatch(r"SELECT .*? (FROM \(SELECT .* there ON .*?)(?: WHERE (v1 .*))?", printed)
        conditions = ("v0 IS NOT NULL", join[2], "COALESCE(known, 0) = 0") if join else ()
        return f"SELECT here.* {join[1]} WHERE {' AND '.join(filter(None, conditions))}" if join else None

    def measures(self) -> tuple[Measure, ...]:
        return (self.orphaned, count(self.orphaned.filled))

    def series(self, history: History) -> Series:
        pairs = zip(history.measured[self.orphaned], history.counts(self.orphaned.filled), strict=True)
        return [(strays or 0) * (100 / filled if self.percent and filled else 1) for strays, filled in pairs]


class Opaque(Query):
    """A metric whose past can be had only by running it on each period."""

    def measures(self) -> tuple[Measure, ...]:
        return ()

    def series(self, history: History) -> Series:
        return [None] * len(history.periods)


@dataclass(frozen=True)
class Undated(Opaque):
    """The table's rows that are in no period, and that no other check would therefore see."""

    lost: Term
    percent: bool = False

    def query(self, scope: Scope) -> Term:
        if self.percent:
            share = "SELECT COALESCE(100.0 * {0} / NULLIF(COUNT(*), 0), 0)\nFROM {1}"
            return sql(share, count_where(self.lost), replace(scope, calendar=None).rows())
        template = (
            "SELECT COUNT(*) FROM {0}\nWHERE ({1}) AND ({2})"
            if scope.where
            else "SELECT COUNT(*) FROM {0}\nWHERE {1}"
        )
        return sql(template, scope.table, self.lost, scope.where or "")


@dataclass(frozen=True)
class Disagreement(Opaque):
    """The gap between two tables' totals, in percent of the larger."""

    total: Term
    other: Scope
    other_total: Term

    def query(self, scope: Scope) -> Term:
        here, there = (
            sql("(SELECT {0} AS total\nFROM {1})", call("float", sql("COALESCE({0}, 0)", total)), rows.rows())
            for total, rows in (
                (self.total, scope),
                (self.other_total, replace(self.other, start=scope.start)),
            )
        )
        gap = "100 * ABS(here.total - there.total) / NULLIF(GREATEST(ABS(here.total), ABS(there.total)), 0)"
        return sql(f"SELECT COALESCE({gap}, 0)\nFROM {{0}} here\nCROSS JOIN {{1}} there", here, there)


@dataclass(frozen=True)
class Templated(Opaque):
    text: str  # a query that has been vetted, with placeholders
    column: Column | None

    def query(self, scope: Scope) -> Term:
        condition = scope.condition()
        meant: dict[str, Part] = {
            "table": scope.table,
            "column": self.column or "",
            "period": sql("({0})", condition or sql("1 = 1")),
            "start": scope.start,
            "end": scope.calendar.shift_sql(scope.start, 1) if scope.calendar else scope.start,
        }
        pieces = (meant[p] if n % 2 else Raw(p) for n, p in enumerate(PLACEHOLDER.split(self.text)))
        return sql("SELECT COALESCE((\n{0}), 0)", joined("", pieces))
