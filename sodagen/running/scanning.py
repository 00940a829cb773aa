"""One period of one file in real Soda: the schema first, then all that can still run."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.reading import columns_read
from sodagen.formats.soda_text import has_type
from sodagen.running.redirecting import ForSoda
from sodagen.running.selection import MARK, only
from sodagen.running.soda import Scan, Scanned, Soda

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

    def lacks(self, place: int) -> bool:
        return place not in self.by_place or self.by_place[place].outcome == "skipped"


class Scanner:
    def __init__(self, periods: Periods, for_soda: ForSoda, soda: Soda, data: Mapping[str, Any]) -> None:
        self.periods, self.for_soda, self.soda, self.data = periods, for_soda, soda, data
        self.file, self.source, self.table = periods.file, periods.source, periods.table

    def findings(self, period: date | None, may_halve: bool) -> Findings:
        """Halving finds the check at fault, unless the fault is in the connection or the filter."""
        found = Findings(at_fault=dict(self.for_soda.refused))
        checks = [pair for pair in enumerate(self.periods.checks) if pair[0] not in found.at_fault]
        if schema := [place for place, check in checks if check.kind == "schema"]:
            found.take(scan := self._scan(schema, period, with_others=False))
            found.errors += scan.errors
            found.schema_changed = any(result.outcome == "fail" for result in scan.results)
        rest = [place for place, check in checks if check.kind != "schema"]
        groups, scans = deque(self._by_risk(rest) if found.schema_changed else [rest]), 0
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
        return found

    def _by_risk(self, places: Sequence[int]) -> list[list[int]]:
        """One bad column voids every check that shares a query with it.

        So those on a column that is gone are not run, and those on one with a new type run apart.
        """
        expected = self.file.column_types()
        retyped = {
            c.name
            for c in self.table.columns
            if c.name in expected and not has_type(c, expected[c.name], self.table, self.source.dialect)
        }
        sound, suspect = list[int](), list[int]()
        for place in places:
            read = self._columns_of(self.periods.checks[place])
            if all(map(self.table.has, read)):
                (sound if retyped.isdisjoint(read) else suspect).append(place)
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
            return self.soda.scan(only(file, set(places), with_others), self.data, period)
