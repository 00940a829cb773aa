"""Metrics that hold the table against another."""

from dataclasses import dataclass, replace

from sodagen.checks.base import Query, QueryWithoutHistory
from sodagen.checks.measures import History, Measure, Orphaned, Series, alike
from sodagen.checks.periods import Scope
from sodagen.checks.traits import NOTHING, Builtin, Link
from sodagen.sql.terms import Part, Raw, RowSet, Term, aliased, call, columns_in, count, native, sql
from sodagen.table import Column


@dataclass(frozen=True)
class Orphans(Query):
    """Rows whose values are not in the other table: their number, or their percent of the filled ones."""

    orphaned: Orphaned
    percent: bool = False
    kind = "orphans"
    shows = NOTHING

    @property
    def builtin(self) -> Builtin:
        return Builtin("reference", self.orphaned.columns, is_exact=False)

    @property
    def unit(self) -> str:
        return "%" if self.percent else "rows"

    @property
    def link(self) -> Link:
        keys, own = self.orphaned.keys, self.orphaned.columns
        return Link(str(keys), tuple(c.name for c in keys.columns), tuple(c.name for c in own))

    def offending(self, rows: RowSet) -> Term:
        orphans = self.orphaned.beside_keys(rows).where(sql("v0 IS NOT NULL"), Orphaned.UNKNOWN)
        first = call("text", self.orphaned.columns[0])
        return sql("{0} IN ({1})", first, orphans.select(call("text", Raw("v0"))))

    def query(self, scope: Scope) -> Term:
        share = sql("COALESCE(100.0 * {0} / NULLIF(COUNT(v0), 0), 0)", Orphaned.COUNT)
        return self.orphaned.beside_keys(scope.rows()).select(share if self.percent else Orphaned.COUNT)

    def failing_rows(self, rows: RowSet) -> Term:
        orphans = self.orphaned.beside_keys(rows).where(sql("v0 IS NOT NULL"), Orphaned.UNKNOWN)
        return orphans.select(Raw("here.*"))

    def measures(self) -> tuple[Measure, ...]:
        return (self.orphaned, count(self.orphaned.filled))

    def series(self, history: History) -> Series:
        pairs = zip(history.measured[self.orphaned], history.counts(self.orphaned.filled), strict=True)
        return [
            (orphans or 0) * (100 / filled if self.percent and filled else 1) for orphans, filled in pairs
        ]


@dataclass(frozen=True)
class Disagreement(QueryWithoutHistory):
    """The gap between two tables' totals, in percent of the larger. With `by`, the groups' gaps add up.

    Of another table that has no periods, only the groups count that this one has in the period.
    """

    total: Term
    other: Scope
    other_total: Term
    by: tuple[Column, ...] = ()
    other_by: tuple[Column, ...] = ()
    unit = "%"
    kind = "gap_between_totals"
    shows = NOTHING
    GAP = sql("100 * SUM(ABS(here - there)) / NULLIF(GREATEST(SUM(ABS(here)), SUM(ABS(there))), 0)")

    @property
    def columns_read(self) -> tuple[str, ...]:
        return tuple(column.name for column in columns_in((self.total, self.by)))

    @property
    def link(self) -> Link:
        read = columns_in((self.other_total, self.other_by, self.other.where))
        return Link(str(self.other.table), tuple(column.name for column in read))

    def query(self, scope: Scope) -> Term:
        if self.by:
            return self.groups(scope).select(sql("COALESCE({0}, 0)", self.GAP))
        here, there = (
            own.rows().select(aliased(_as_total(total), "total"))
            for total, own in (
                (self.total, scope),
                (self.other_total, replace(self.other, start=scope.start)),
            )
        )
        gap = "100 * ABS(here.total - there.total) / NULLIF(GREATEST(ABS(here.total), ABS(there.total)), 0)"
        return sql(f"SELECT COALESCE({gap}, 0) FROM ({{0}}) AS here CROSS JOIN ({{1}}) AS there", here, there)

    def groups(self, scope: Scope, periods: int = 1) -> RowSet:
        """With `k0` and so on, and each side's total `here` and `there`. For several periods also `ago`."""
        scopes = scope, replace(self.other, start=scope.start)
        (rows, period), (other_rows, other_period) = (one.periods(range(periods)) for one in scopes)
        pairs = [alike(*pair) for pair in zip(self.by, self.other_by, strict=True)]
        keys, other_keys = ([pair[side] for pair in pairs] for side in (0, 1))
        names, ago = [Raw(f"k{n}") for n in range(len(pairs))], list[Part]()
        if pairs and scope.calendar and not self.other.calendar:
            other_rows = other_rows.where(sql("{0} IN ({1})", other_keys[0], rows.select(keys[0])))
        if periods > 1 and scope.calendar:
            ages = (scope.calendar.grain.between_sql(one, scope.start) for one in (period, other_period))
            ago = [next(ages), next(ages) if self.other.calendar else sql("-1")]

        def side(
            own: RowSet, by: list[Term], age: list[Part], here: Part, there: Part, is_dated: bool
        ) -> Term:
            values = [*map(aliased, by, (name.text for name in names)), *(aliased(one, "ago") for one in age)]
            totals = aliased(here, "here"), aliased(there, "there")
            return own.select(*values, *totals, group_by=tuple(range(1, 1 + len(by) + is_dated * len(age))))

        both = native(
            "{0} UNION ALL {1}",
            side(rows, keys, ago[:1], _as_total(self.total), 0, True),
            side(other_rows, other_keys, ago[1:], 0, _as_total(self.other_total), bool(self.other.calendar)),
        )
        sums = [aliased(sql(f"SUM(sides.{name})"), name) for name in ("here", "there")]
        sums += [aliased(sql("MAX(sides.ago)"), "ago")] if ago else []
        by = (*names, *([Raw("sides.ago")] if ago and self.other.calendar else []))
        return RowSet.of(RowSet.of(both, "sides").select(*names, *sums, group_by=by), "totals")


def _as_total(total: Term) -> Term:
    return call("float", sql("COALESCE({0}, 0)", total))
