"""What becomes of each check that sodagen wrote earlier.

Regenerating may add and tighten. It never makes a period pass that the file alarms on, unless a person's
setting asks for that very change.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from statistics import median

import polars as pl
from sqlglot import exp

from sodagen.calibration.suite import Suite
from sodagen.checks.check import Fixed, Never, Origin, Proposal
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.reading import columns_read, metric_of, tree_of
from sodagen.formats.state import period_label
from sodagen.generating.merging import strength
from sodagen.generating.merging.replay import Replay, Values, severity
from sodagen.generating.merging.schema import SchemaChange
from sodagen.generating.shown import listed_by, measured_by
from sodagen.profiling.privacy.detection import declared_privacy, looks_personal
from sodagen.profiling.privacy.periods import is_personal_in
from sodagen.rules.custom.applying import asked_severity, is_withdrawn


@dataclass(frozen=True)
class Renewal:
    check: Proposal | None  # None to remove it
    reason: str


@dataclass(frozen=True)
class Hold:
    cause: str
    refit: str
    period: date | None
    columns: tuple[str, ...]


@dataclass
class Verdicts:
    """By id. A check that is in neither stays as it is."""

    renewals: dict[str, Renewal] = field(default_factory=dict)
    holds: dict[str, Hold] = field(default_factory=dict)


class Review:
    def __init__(self, periods: Periods, suite: Suite, schema: SchemaChange, new_settings: bool) -> None:
        self.suite, self.schema, self.new_settings = suite, schema, new_settings
        self.replay, self.fresh = Replay(periods, suite), {check.id: check for check in suite.checks}
        self.accepted = periods.file.state.accepted if periods.file.state else {}
        self.written = periods.file.state.wrote if periods.file.state else {}
        days = {day for days in self.accepted.values() for day in days}
        self.accepted_places = [n for n in self.replay.due if period_label(self.replay.period(n)) in days]

    def verdicts(self, olds: Mapping[str, ParsedCheck], printed: Mapping[str, ParsedCheck]) -> Verdicts:
        """`printed` has the fresh checks as the file would have them."""
        found, open_, replay = Verdicts(), {}, self.replay
        same = {id_: self.fresh[id_] for id_ in olds if self._is_same(olds[id_], printed.get(id_))}
        columns = {
            id_: same[id_].columns if id_ in same else self._columns(id_, old) for id_, old in olds.items()
        }
        for id_, old in olds.items():
            if reason := None if old == printed.get(id_) else self._asked_for(id_, columns[id_]):
                found.renewals[id_] = Renewal(self.fresh.get(id_), reason)
            elif cause := self.schema.cause(columns[id_]):
                refit = strength.refit_in_words(old, self.fresh.get(id_), printed.get(id_), id_ in same)
                found.holds[id_] = Hold(cause, refit, replay.period(replay.latest), columns[id_])
            else:
                open_[id_] = old
        values = replay.of_file(open_, same)
        for id_, old in open_.items():
            if hold := self._hold(id_, old, printed.get(id_), values[id_], columns[id_]):
                found.holds[id_] = hold
        broken = {name for hold in found.holds.values() for name in hold.columns[:1]}
        once_broken = self._stored(
            name for id_, old in open_.items() if self._alarms(id_, old, values[id_]) for name in columns[id_]
        )
        by_fault = {
            name
            for name in self.suite.personal
            if self._is_personal_by_fault(name, [(open_[i], values[i]) for i in open_ if name in columns[i]])
        }
        for id_, old in open_.items():
            renewal = self._for_privacy(id_, old, printed.get(id_), columns[id_], by_fault)
            renewal = renewal or self._for_severity(id_, old, id_ in same, is_held=id_ in found.holds)
            # What is fitted on a broken column is no guide.
            if (
                not renewal
                and id_ not in found.holds
                and id_ not in self.accepted
                and broken.isdisjoint(columns[id_])
            ):
                # A past fault, and not a new setting, may be why a fresh fit lacks the check.
                may_go = once_broken.isdisjoint(self._stored(columns[id_]))
                renewal = self._improved(id_, old, printed.get(id_), values[id_], may_go)
            if renewal:
                found.renewals[id_] = renewal
                found.holds.pop(id_, None)
        return found

    def may_add(self, check: Proposal) -> bool:
        """A period that a person has accepted must go on passing."""
        if not self.accepted_places or check.origin is Origin.PERSON:
            return True
        values, limits = self.replay.of_metric(check.metric), check.limits
        return not any(severity(limits, values[n]) for n in self.accepted_places if n in values)

    def _is_same(self, old: ParsedCheck, printed: ParsedCheck | None) -> bool:
        return old.measures_as(printed, self.suite.plan.dialect.name)

    def _columns(self, id_: str, old: ParsedCheck) -> tuple[str, ...]:
        """Those that it is about, and then any others that it reads."""
        candidate, plan = self.suite.calibration.candidates.get(id_), self.suite.plan
        dates = {column.name for column in plan.date_columns}
        read = (name for name in columns_read(old, plan.scope.table, plan.dialect.name) if name not in dates)
        return tuple(dict.fromkeys((*(candidate.check.columns if candidate else ()), *read)))

    def _stored(self, names: Iterable[str]) -> set[str]:
        """A field stands for the column that holds it."""
        table = self.suite.plan.scope.table
        return {table.column(name).stored.name if table.has(name) else name for name in names}

    def _asked_for(self, id_: str, columns: tuple[str, ...]) -> str | None:
        fresh, plan = self.fresh.get(id_), self.suite.plan
        if fresh and fresh.origin is Origin.PERSON and isinstance(fresh.expect, Fixed):
            return "Your settings have changed it"
        if not fresh and (id_ in self.suite.ruled_out or is_withdrawn(id_, self.suite.settings)):
            return "Your settings leave it out, or have a check in its place"
        checked = {column.name for column in plan.columns}
        if left_out := [
            n for n in columns if n not in checked and plan.scope.table.has(n) and not self.schema.cause([n])
        ]:
            return f"{left_out[0]} gets no checks now"
        if retyped := self.schema.harmless.intersection(columns):
            return f"{min(retyped)} is no longer text"
        return None

    def _alarms(self, id_: str, old: ParsedCheck, values: Values) -> dict[int, int]:
        """Less those that a person has answered for, and those from before its column was added."""
        training, candidate = self.suite.calibration.training, self.suite.calibration.candidates.get(id_)
        start, limits = training.start_of(candidate.check) if candidate else 0, old.bands
        quiet = training.quiet if candidate and candidate.exemption.dates else ()
        return {
            n: level
            for n, value in values.items()
            if (level := severity(limits, value))
            and n >= start
            and self.replay.period(n) not in quiet
            and period_label(self.replay.period(n)) not in self.accepted.get(id_, ())
        }

    def _silenced(self, alarms: Mapping[int, int], fresh: Proposal | None) -> bool:
        if not fresh:
            return bool(alarms)
        values, limits = self.replay.of_metric(fresh.metric), fresh.limits
        return any(n not in values or severity(limits, values[n]) < level for n, level in alarms.items())

    def _hold(
        self,
        id_: str,
        old: ParsedCheck,
        printed: ParsedCheck | None,
        values: Values,
        columns: tuple[str, ...],
    ) -> Hold | None:
        alarms = {n: level for n, level in self._alarms(id_, old, values).items() if n in self.replay.newest}
        fresh = self.fresh.get(id_)
        if self.replay.latest not in alarms and not self._silenced(alarms, fresh):
            return None
        period = self.replay.period(max(alarms))
        cause = f"It alarms on {period}" if period else "It alarms"
        cause += f", and on {len(alarms) - 1} of the periods just before" if len(alarms) > 1 else ""
        return Hold(
            cause, strength.refit_in_words(old, fresh, printed, self._is_same(old, printed)), period, columns
        )

    def _is_personal_by_fault(self, name: str, replayed: Sequence[tuple[ParsedCheck, Values]]) -> bool:
        """Whether it looks personal only in periods on which the file's checks of it alarm."""
        judged = [
            (self.replay.period(n), severity(old.bands, value))
            for old, values in replayed
            for n, value in values.items()
        ]
        broken = {period for period, level in judged if level}
        passing = {period for period, _ in judged} - broken
        return bool(broken) and not (passing and is_personal_in(self.suite.sample, name, passing))

    def _for_privacy(
        self,
        id_: str,
        old: ParsedCheck,
        printed: ParsedCheck | None,
        columns: tuple[str, ...],
        by_fault: Collection[str],
    ) -> Renewal | None:
        """A fault can make a column look personal. The file then holds none of what made it so."""
        personal = [name for name in columns if name in self.suite.personal]
        plan = self.suite.plan
        if not personal or self._is_same(old, printed):
            return None
        if (metric := metric_of(old, plan.scope.table)) and not (listed_by(metric) or measured_by(metric)):
            return None
        tree = tree_of(old.sql, plan.dialect.name)
        literals = (
            one.name for one in (tree.find_all(exp.Literal) if tree else ()) if one.is_string and one.name
        )
        listed = pl.Series([*old.rules.get("valid values", ()), *literals], dtype=pl.String)
        declared = declared_privacy(self.suite.plan.scope.table, self.suite.settings)
        if not any(
            declared.get(n) or n in self.suite.tagged or looks_personal(n, listed) or n not in by_fault
            for n in personal
        ):
            return None
        return Renewal(self.fresh.get(id_), f"It holds values of {personal[0]}, which is personal")

    def _for_severity(self, id_: str, old: ParsedCheck, is_same: bool, is_held: bool) -> Renewal | None:
        fresh, limits = self.fresh.get(id_), old.bands
        level = fresh and asked_severity(fresh, self.suite.settings)
        if not fresh or not level or list(old.limits) == [level] or (is_held and not is_same):
            return None
        check = replace(fresh, **{level: limits.warn or limits.fail}) if is_same else fresh  # type: ignore[arg-type]
        return Renewal(check, f"You set its severity to {level}")

    def _improved(
        self, id_: str, old: ParsedCheck, printed: ParsedCheck | None, values: Values, may_go: bool
    ) -> Renewal | None:
        fresh = self.fresh.get(id_)
        if old == printed:
            return None
        if not fresh or not printed:
            renewal, judged = self._without(id_, may_go)
        elif self.new_settings:
            renewal, judged = Renewal(fresh, "The settings have changed"), fresh
        else:
            renewal = self._tightened(old, fresh, printed, values)
            judged = renewal.check if renewal else None
        if not renewal or (judged and not self.may_add(judged)):
            return None
        alarms = self._alarms(id_, old, self.replay.further_back(old, values))
        if self._silenced(alarms, judged):
            is_same = self._is_same(old, printed)
            # New wording, say, need not wait.
            return replace(renewal, check=strength.no_wider(fresh, old.bands)) if fresh and is_same else None
        return renewal

    def _without(self, id_: str, may_go: bool) -> tuple[Renewal | None, Proposal | None]:
        """For a check that a fresh fit lacks: why it should go, and what would then do its job."""
        candidates = self.suite.calibration.candidates
        for other in self.suite.checks if id_ in candidates else ():
            same_job = other.guards == candidates[id_].check.guards != "" and other.id not in self.written
            if (
                same_job
                and isinstance(other.expect, Never)
                and not isinstance(candidates[id_].check.expect, Never)
            ):
                return Renewal(None, f"“{other.name}” is stricter, and takes its place"), other
        return Renewal(
            None, "It does not suit the new settings"
        ) if self.new_settings and may_go else None, None

    def _tightened(
        self, old: ParsedCheck, fresh: Proposal, printed: ParsedCheck, values: Values
    ) -> Renewal | None:
        if strength.is_delayed(old, printed):
            return Renewal(fresh, "It need not be judged late")
        now, incidents = self.replay.of_metric(fresh.metric), self.suite.calibration.excluded_periods
        pairs = [
            (value, other)
            for n, value in values.items()
            if value is not None
            and (other := now.get(n, value if not now else None)) is not None
            and self.replay.period(n) not in incidents
        ]
        # A cap, or a stand-in for a gap, moves the values a little. Another unit moves them a lot.
        leeway = 0 if old.rules != printed.rules else 0.05
        if (
            not pairs
            or strength.allows_more(old, printed)
            or any(abs(a - b) > leeway * abs(b) for a, b in pairs)
        ):
            return None
        reason = strength.why_stronger(old, fresh, printed, median(value for _, value in pairs))
        reason = reason or ("Its wording has changed" if strength.is_reworded(old, printed) else None)
        return Renewal(strength.no_wider(fresh, old.bands), reason) if reason else None
