"""From what Soda found to results that mean the same for both versions."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import chain

from sodagen.checks.check import column_prefix
from sodagen.checks.ids import slug
from sodagen.common.text import first_few
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods, Probe
from sodagen.formats.reading import columns_read, metric_of
from sodagen.generating.merging.schema import new_columns
from sodagen.profiling.privacy.column_names import says_personal
from sodagen.profiling.privacy.detection import WITHIN_TEXT, declared_privacy
from sodagen.running.disclosure import rows_query, safe_error, shows_values
from sodagen.running.results import NOT_EVALUATED, RUNNING, Outcome, Result
from sodagen.running.scanning import Findings
from sodagen.running.selection import MARK
from sodagen.running.soda import Scanned

# Of the checks with no metric of ours, those that judge an empty period: Soda's kinds, and ids in format 1.
ON_EMPTY_PERIODS = re.compile(r"schema|row_count.*|freshness|(recently_)?loaded|(set_)?rows|trend")


class Judge:
    def __init__(self, periods: Periods) -> None:
        self.periods, self.settings = periods, periods.source.settings
        table, lock = periods.table, periods.file.lock
        listed = (*(lock.personal if lock else ()), *self.settings.personal_columns)
        known = dict.fromkeys(listed, True) | declared_privacy(table, self.settings)
        self.personal = {name.casefold(): personal for name, personal in known.items()}
        self._former_ids = {id_: one.formerly for id_, one in (lock.checks if lock else {}).items()}

    def results(self, found: Findings, period: date | None, probe: Probe) -> tuple[Result, ...]:
        pairs = [(check, found.by_place.get(place)) for place, check in enumerate(self.periods.checks)]
        pairs += [(ParsedCheck("", name=other.name), other) for other in found.others]
        plain = [self._result(check, scanned, period, probe) for check, scanned in pairs]
        results = list(_with_causes(plain, explained=found.schema_changed or bool(found.errors)))
        outcome: Outcome = "skipped" if found.schema_changed else "error"
        for place, error in found.at_fault.items():
            results[place] = replace(
                results[place], outcome=outcome, detail=f"{self._cause(error)}. Correct the check."
            )
        return (
            *results,
            *(Result(RUNNING, outcome, detail=self._cause(error)) for error in found.errors[:1]),
        )

    def is_personal(self, name: str) -> bool:
        """A check may read another table, of whose columns only the names are known."""
        return self.personal.get(name.casefold(), says_personal(name))

    def _cause(self, error: str) -> str:
        named = MARK.sub(lambda mark: self.periods.checks[int(mark[1])].title, error)
        return safe_error(named, self.settings).rstrip(".")

    def _result(
        self, check: ParsedCheck, scanned: Scanned | None, period: date | None, probe: Probe
    ) -> Result:
        result = Result(
            re.sub(WITHIN_TEXT, "…", check.title),
            scanned.outcome if scanned else "skipped",
            self._column_of(check),
            warn_limit=check.limits.get("warn"),
            fail_limit=check.limits.get("fail"),
            id=check.id,
            formerly=self._former_ids.get(check.id, ""),
        )
        if not scanned:
            return result
        if reason := self._inapplicable(check, scanned, probe):
            return replace(result, outcome="not applicable", detail=reason)
        if check.kind == "schema":
            if result.outcome == "pass" and (new := new_columns(self.periods.file, self.periods.table)):
                detail = f"New, and without checks: {first_few(new, 10)}. Generate again to add some."
                return replace(result, outcome="warn", detail=detail)
            return replace(result, detail=scanned.detail or None)
        if not shows_values(check, self.periods, self.is_personal):
            metric = metric_of(check, self.periods.table)
            result = replace(result, value=scanned.value, unit=metric.unit if metric else "")
        problem = result.outcome in ("warn", "fail") and check.dataset
        return replace(result, query=rows_query(check, self.periods, period)) if problem else result

    def _column_of(self, check: ParsedCheck) -> str | None:
        """Of those that it reads, the one that it is about."""
        if check.locked and check.locked.topic:
            return next(iter(check.locked.columns), None)
        if check.kind == "schema" or not (check.columns or "__" in check.id):
            return None
        read = columns_read(check, self.periods.table, self.periods.source.dialect.name)
        own = (name for name in read if check.id.startswith((f"{slug(name)}__", f"{column_prefix(name)}__")))
        return next(chain(check.columns, own, read), None)

    def _inapplicable(self, check: ParsedCheck, scanned: Scanned, probe: Probe) -> str | None:
        if scanned.outcome == "pass" and check.id in probe.exempt:
            return "The check exempts this period."
        if probe.rows != 0 or not self.periods.looks_at_period(check):
            return None
        metric = metric_of(check, self.periods.table)
        judges = (
            metric.base.is_volume
            if metric
            else any(map(ON_EMPTY_PERIODS.fullmatch, (check.kind, check.label)))
        )
        # A query may look at other periods or tables, so its alarm stands.
        alarms = check.query and scanned.outcome in ("warn", "fail")
        return "There are no rows." if scanned.outcome == "skipped" or not (judges or alarms) else None


def _with_causes(results: list[Result], explained: bool) -> Iterator[Result]:
    """A check that was not evaluated is an error, unless another result stops the run and says why."""
    failed = {result.column for result in results if result.outcome == "fail" and result.column}
    seen: Counter[str] = Counter()
    for result in results:
        seen[result.name] += 1
        if seen[result.name] > 1:
            name = f"{result.name} ({seen[result.name]})"
            result = replace(result, name=name, id=name if result.id == result.name else result.id)
        if result.outcome != "skipped":
            yield result
        elif explained or result.column in failed:
            yield replace(
                result, detail="It could not be evaluated, for the reason that another check gives."
            )
        else:
            yield replace(
                result,
                outcome="error",
                detail=NOT_EVALUATED,
            )
