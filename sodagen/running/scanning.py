"""One period of one file in real Soda: all checks that can still run, whatever has become of the schema."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.reading import columns_read
from sodagen.formats.soda_text import has_type
from sodagen.running.redirecting import ForSoda
from sodagen.running.selection import MARK, only
from sodagen.running.soda import Scan, Scanned, Soda
from sodagen.sql.terms import call, sql

MOST_SCANS = 24  # of one period, when some meet errors


@dataclass
class Findings:
    """A check goes by its place in the file."""

    by_place: dict[int, Scanned] = field(default_factory=dict)
    others: list[Scanned] = field(default_factory=list)  # such as those that `for each` makes
    at_fault: dict[int, str] = field(default_factory=dict)  # checks that meet an error all by themselves
    errors: list[str] = field(default_factory=list)  # that could be pinned on no check
    schema_changed: bool = False

    def take(self, scan: Scan) -> None:
        for found in scan.results:
            if mark := MARK.fullmatch(found.name):
                self.by_place[int(mark[1])] = found
            else:
                self.others.append(found)

    def has_failed(self, places: Sequence[int]) -> bool:
        return any(place in self.by_place and self.by_place[place].outcome == "fail" for place in places)

    def lacks(self, place: int) -> bool:
        return place not in self.by_place or self.by_place[place].outcome == "skipped"


class Scanner:
    def __init__(
        self,
        periods: Periods,
        for_soda: ForSoda,
        soda: Soda,
        data: Mapping[str, Any],
        values: Mapping[int, float],
    ) -> None:
        """`values` are known already, for the checks at those places."""
        self.periods, self.for_soda, self.soda, self.data = periods, for_soda, soda, data
        self.file, self.source, self.table = periods.file, periods.source, periods.table
        # An aggregate, so that they all join the query that Soda sends for the period anyway.
        known = (
            sql("CASE WHEN COUNT(*) >= 0 THEN {0} END", call("float", value)) for value in values.values()
        )
        self.known = dict(zip(values, map(self.source.dialect.print, known), strict=True))

    def findings(self, period: date | None, may_halve: bool) -> Findings:
        """Halving finds the check at fault, unless the fault is in the connection or the filter."""
        found = Findings(at_fault=dict(self.for_soda.refused))
        checks = [pair for pair in enumerate(self.periods.checks) if pair[0] not in found.at_fault]
        schema = [place for place, check in checks if check.kind == "schema"]
        rest = [place for place, check in checks if check.kind != "schema"]
        if schema and not self._changed_columns:  # as it seems, so one scan may do
            rest = [*schema, *rest]
        elif schema:
            found.take(scan := self._scan(schema, period, with_others=False))
            found.errors += scan.errors
        groups, scans = deque(self._by_risk(rest) if found.has_failed(schema) else [rest]), 0
        while groups:
            group, scans = groups.popleft(), scans + 1
            found.take(scan := self._scan(group, period, with_others=scans == 1))
            left = [place for place in group if found.lacks(place)] if scan.errors else []
            if left and len(group) == 1:
                found.at_fault[left[0]] = scan.errors[0]
            elif left and may_halve and scans + len(groups) < MOST_SCANS:
                groups += filter(None, (left[: len(left) // 2], left[len(left) // 2 :]))
            else:
                found.errors += scan.errors
        found.schema_changed = found.has_failed(schema)
        return found

    @cached_property
    def _changed_columns(self) -> set[str]:
        """Those that are gone, or have another type than the file states."""
        own, dialect = {column.name: column for column in self.table.columns}, self.source.dialect
        required = (name for check in self.periods.checks if check.kind == "schema" for name in check.columns)
        return {name for name in required if name not in own} | {
            name
            for name, stated in self.file.column_types().items()
            if name not in own or not has_type(own[name], stated, self.table, dialect)
        }

    def _by_risk(self, places: Sequence[int]) -> list[list[int]]:
        """One bad column voids every check that shares a query with it.

        So those on a column that is gone are not run, and those on one with a new type run apart.
        """
        sound, suspect = list[int](), list[int]()
        for place in places:
            read = self._columns_of(self.periods.checks[place])
            if all(map(self.table.has, read)):
                (sound if self._changed_columns.isdisjoint(read) else suspect).append(place)
        return [sound, suspect]

    def _columns_of(self, check: ParsedCheck) -> list[str]:
        filtered = replace(check, filter=check.filter or self.periods.file.filter_of(check))
        return (
            columns_read(filtered, self.table, self.source.dialect.name)
            if self.periods.is_main(check)
            else []
        )

    def _scan(self, places: Sequence[int], period: date | None, with_others: bool) -> Scan:
        if not places and not (with_others and any(key.startswith("for each") for key in self.file.content)):
            return Scan((), ())
        file = self.for_soda.file.located(*self.periods.path)
        with self.source.lent_to_soda():
            return self.soda.scan(only(file, set(places), with_others, self.known), self.data, period)
