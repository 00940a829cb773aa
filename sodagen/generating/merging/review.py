"""What sodagen would now have in place of each check that it wrote earlier.

Regenerating may add and tighten. It never makes a period pass that the file alarms on, unless a person's
setting asks for that very change.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from math import exp
from statistics import median

from sodagen.calibration.anchoring import with_anchor
from sodagen.calibration.suite import Suite
from sodagen.checks.anchors import Anchor
from sodagen.checks.base import Metric
from sodagen.checks.check import Band, Check, Fixed, Limits, Never, Origin
from sodagen.checks.relative import relative_in
from sodagen.formats.lock import Lock, period_label
from sodagen.generating.merging import strength
from sodagen.generating.merging.changes import ANCHORED
from sodagen.generating.merging.merge import is_edited
from sodagen.generating.merging.new_settings import NewSettings, reworded, with_quiet_dates, with_special_days
from sodagen.generating.merging.privacy import shown_in
from sodagen.generating.merging.replay import Replay, Values, severity
from sodagen.generating.merging.schema import SchemaChange
from sodagen.rules.custom.applying import asked_severity, is_withdrawn

# A cap, or a stand-in for a gap, moves a metric by less than this share. Another unit moves it more.
SAME_SCALE = 0.05
LASTING_ALARMS = 3  # periods


@dataclass(frozen=True)
class Renewal:
    check: Check | None  # None to remove it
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


@dataclass
class Review:
    suite: Suite
    replay: Replay
    lock: Lock
    schema: SchemaChange
    new: NewSettings
    hidden: Collection[str]  # the columns whose values must go

    def __post_init__(self) -> None:
        self.fresh = {check.id: check for check in self.suite.checks}
        self.candidates, self.accepted = self.suite.calibration.candidates, self.lock.accepted
        days = {day for days in self.accepted.values() for day in days}
        self._accepted_places = [n for n in self.replay.due if period_label(self.replay.period(n)) in days]
        self._broken: set[str] = set()  # columns
        self._broken_anywhere = False

    def verdicts(self, olds: Mapping[str, Check], theirs: Mapping[str, Check]) -> Verdicts:
        """`olds` has the checks as sodagen wrote them, and `theirs` as they stand."""
        found, open_, owned, replay = Verdicts(), {}, {}, self.replay
        for id_, old in olds.items():
            fresh = self.fresh.get(id_)
            if reason := self._asked_for(old) if not fresh or is_edited(old, fresh) else None:
                found.renewals[id_] = Renewal(fresh, reason)
                continue
            if renewal := self._as_set(old, theirs[id_]):
                found.renewals[id_], old = renewal, renewal.check or old
            if theirs[id_].limits != olds[id_].limits:
                owned[id_] = old
                continue  # whether those alarm is for their owner to see
            if cause := self.schema.cause(columns := self._columns(old)):
                refit = strength.refit_in_words(old, fresh)
                found.holds[id_] = Hold(cause, refit, replay.period(replay.latest), columns)
            else:
                open_[id_] = old
        values = replay.of_file(open_.values())
        found.holds |= {id_: hold for id_, old in open_.items() if (hold := self._hold(old, values[id_]))}
        # What is fitted on a broken column is no guide.
        self._broken = {name for hold in found.holds.values() for name in hold.columns[:1]}
        self._broken_anywhere = bool(found.holds)
        alarmed = (old for id_, old in open_.items() if self._alarms(old, values[id_]))
        once_broken = self._stored(name for old in alarmed for name in self._columns(old))
        for id_, old in open_.items():
            columns = self._columns(old)
            if id_ not in found.holds and id_ not in self.accepted and self._broken.isdisjoint(columns):
                # A past fault, and not a new setting, may be why a fresh fit lacks the check.
                renewal = self._improved(
                    old, values[id_], may_go=once_broken.isdisjoint(self._stored(columns))
                )
                found.renewals |= {id_: renewal} if renewal else {}
        owned = {id_: old for id_, old in owned.items() if not self.schema.cause(self._columns(old))}
        values |= replay.of_file(old for old in owned.values() if old.metric.anchored_to)
        for id_, old in (open_ | owned).items():
            renewal = found.renewals.get(id_, Renewal(old, ""))
            if id_ in values and id_ not in found.holds and renewal.check and not old.metric.base.is_opaque:
                limits = theirs[id_].limits if id_ in owned else renewal.check.limits
                metric, reason = self._as_time_goes_by(renewal.check.with_limits(limits), values[id_])
                if reason:
                    found.renewals[id_] = Renewal(
                        replace(renewal.check, metric=metric), renewal.reason or reason
                    )
        return found

    def _as_time_goes_by(self, check: Check, values: Values) -> tuple[Metric, str]:
        """Its metric with today's special days and anchor, and the reason if that is a change."""
        reason = ""
        if check.limits.by_level and (later := self._with_special_days(check, values)):
            check, reason = later, "Its special days have changed"
        if check.limits.by_level and not self._broken_anywhere and (later := self._anchored(check, values)):
            check, reason = later, reason or ANCHORED
        return check.metric, reason

    def _with_special_days(self, old: Check, values: Values) -> Check | None:
        if not (candidate := self.candidates.get(old.key)):
            return None
        new = replace(old, metric=with_special_days(old, candidate.exemption, has_new_country=False))
        if new == old or not self._is_as_alert(old, new, values):
            return None
        # Those days must not be left to checks that the file does not get.
        own = (
            one for one in self.suite.checks if one.columns == old.columns and one.id not in self.lock.checks
        )
        return new if all(self.may_add(one) for one in own if one.topic.startswith(f"{old.topic}_")) else None

    def _anchored(self, old: Check, values: Values) -> Check | None:
        """Once a month, so that newer data alone makes few diffs."""
        candidate, anchor = self.candidates.get(old.key), old.metric.anchored_to
        training = replace(self.suite.calibration.training, history=self.replay.history)
        if not candidate or not training.history.has(old.metric.measures()):
            return None
        new = with_anchor(old, candidate, training)
        if new == old or not (later := new.metric.anchored_to):
            return None
        if anchor and anchor.age(later.start) < max(2, anchor.grain.spans.window):
            return None
        if anchor and _has_jumped(old, anchor, later, map(self.replay.period, self._alarms(old, values))):
            return None
        return new if self._is_as_alert(old, new, values) and self.may_add(new) else None

    def _is_as_alert(self, old: Check, new: Check, values: Values) -> bool:
        is_known = self.replay.history.has(new.metric.measures()) and new.metric.base.has_history
        return is_known and not self._silenced(self._alarms(old, values), new)

    def may_add(self, check: Check) -> bool:
        """A period that a person has accepted must go on passing."""
        if check.origin is Origin.PERSON:
            return True
        values = self.replay.of_metric(check.metric) if self._accepted_places else {}
        alarms = (severity(check.limits, values[n]) for n in self._accepted_places if n in values)
        return self._broken.isdisjoint(check.columns) and not any(alarms)

    def _columns(self, old: Check) -> tuple[str, ...]:
        """Those that it is about, and then any others that it reads."""
        dates = {column.name for column in self.suite.plan.date_columns}
        return tuple(
            dict.fromkeys((*old.columns, *(name for name in old.metric.columns_read if name not in dates)))
        )

    def _stored(self, names: Iterable[str]) -> set[str]:
        """A field stands for the column that holds it."""
        table = self.suite.plan.scope.table
        return {table.column(name).stored.name if table.has(name) else name for name in names}

    def _asked_for(self, old: Check) -> str | None:
        """Why the fresh check, or none, takes its place even if it is alarming."""
        fresh, plan, columns = self.fresh.get(old.id), self.suite.plan, self._columns(old)
        if fresh and fresh.origin is Origin.PERSON and isinstance(fresh.expect, Fixed):
            return "Your settings have changed it"
        if not fresh and (old.key in self.suite.ruled_out or is_withdrawn(old.key, self.suite.settings)):
            return "Your settings leave it out, or have a check in its place"
        personal = [name for name in shown_in(old) if name in self.hidden]
        if personal and not (fresh and fresh.metric == old.metric):
            return f"It holds values of {personal[0]}, which is personal"
        if self.schema.cause(columns):
            return None
        checked = {column.name for column in plan.columns}
        if left_out := [name for name in columns if name not in checked]:
            return f"{left_out[0]} gets no checks now"
        if retyped := self.schema.harmless.intersection(columns):
            return f"{min(retyped)} is no longer text"
        rows = plan.rows_per_period
        if (
            fresh
            and fresh.limits.reachable(fresh.metric, rows)
            and not old.limits.reachable(old.metric, rows)
        ):
            return None if old.id in self.accepted else "It could never alarm"
        return None

    def _as_set(self, old: Check, theirs: Check) -> Renewal | None:
        """With the quiet dates, the severity and the wording of today. None of them moves a limit."""
        new, reasons, fresh = old, [], self.fresh.get(old.id)
        if (candidate := self.candidates.get(old.key)) and not old.metric.base.is_opaque:
            metric = with_quiet_dates(theirs, candidate.exemption, self.accepted.get(old.id, ()))
            if metric != old.metric:
                new, reasons = replace(new, metric=metric), ["Its quiet dates have changed"]
            if "country" in self.new and theirs.limits.by_level:
                metric = with_special_days(replace(theirs, metric=metric), candidate.exemption, True)
                if metric != new.metric:
                    new, reasons = replace(new, metric=metric), ["Its holidays have changed"]
        was, now = (asked_severity(old, one.get("severities", {})) for one in (self.new.before, self.new.now))
        # Once it is warning again, it gets its limit for a failure as any other does.
        if (level := now or (was == "fail" and fresh and fresh.warn and "warn")) and [
            *old.limits.by_level
        ] != [level]:
            new = new.with_limits(Limits(**{level: old.warn or old.fail}))
            reasons.append(f"You set its severity to {level}" if now else "Its severity is no longer set")
        if fresh and (name := reworded(old.name, fresh.name)) != old.name and self._says_the_same(old, fresh):
            new = replace(new, name=name)
            reasons.append("Its wording has changed")
        return Renewal(new, ". ".join(reasons)) if reasons else None

    def _says_the_same(self, old: Check, fresh: Check) -> bool:
        was, now = (check.metric.base.with_anchor(None) for check in (old, fresh))
        return "language" in self.new or was == now

    def _alarms(self, old: Check, values: Values) -> dict[int, int]:
        """Less those that a person has answered for, and those from before its column was added."""
        start = self.suite.calibration.training.start_of(old)
        return {
            n: level
            for n, value in values.items()
            if (level := severity(old.limits, value))
            and n >= start
            and period_label(self.replay.period(n)) not in self.accepted.get(old.id, ())
        }

    def _silenced(self, alarms: Mapping[int, int], fresh: Check | None) -> bool:
        if not (fresh and alarms):
            return bool(alarms)
        values, limits = self.replay.of_metric(fresh.metric), fresh.limits
        return any(n not in values or severity(limits, values[n]) < level for n, level in alarms.items())

    def _hold(self, old: Check, values: Values) -> Hold | None:
        alarms = {n: level for n, level in self._alarms(old, values).items() if n in self.replay.newest}
        fresh = self.fresh.get(old.id)
        if self.replay.latest not in alarms and not self._silenced(alarms, fresh):
            return None
        period = self.replay.period(max(alarms))
        cause = f"It alarms on {period}" if period else "It alarms"
        cause += f", and on {len(alarms) - 1} of the periods just before" if len(alarms) > 1 else ""
        return Hold(cause, strength.refit_in_words(old, fresh), period, self._columns(old))

    def _improved(self, old: Check, values: Values, may_go: bool) -> Renewal | None:
        if not (fresh := self.fresh.get(old.id)):
            renewal, judged = self._without(old, may_go)
        elif not is_edited(old, fresh) or strength.allows_more(old, fresh):
            return None
        else:
            renewal = Renewal(fresh, "The settings have changed") if self.new.may_widen else None
            renewal = renewal or self._tightened(old, fresh, values)
            judged = renewal.check if renewal else None
        if not renewal or (judged and not self.may_add(judged)):
            return None
        alarms = self._alarms(old, self.replay.further_back(old.metric, values))
        return None if self._silenced(alarms, judged) else renewal

    def _without(self, old: Check, may_go: bool) -> tuple[Renewal | None, Check | None]:
        """For a check that a fresh fit lacks: why it should go, and what would then do its job."""
        was = candidate.check if (candidate := self.candidates.get(old.key)) else None
        if old.origin is Origin.MODEL and not (was and was.origin is Origin.MODEL):
            return Renewal(None, "The model's answer behind it no longer counts"), None
        for other in self.suite.checks if was and was.guards and not isinstance(was.expect, Never) else ():
            is_stricter = isinstance(other.expect, Never) and (other.warn or other.fail) == Band(high=0)
            if was and other.guards == was.guards and is_stricter and other.id not in self.lock.checks:
                return Renewal(None, f"“{other.name}” is stricter, and takes its place"), other
        return Renewal(
            None, "It does not suit the new settings"
        ) if self.new.may_change_kinds and may_go else None, None

    def _tightened(self, old: Check, fresh: Check, values: Values) -> Renewal | None:
        if old.metric.late_by and not fresh.metric.late_by:
            return Renewal(fresh, "It need not be judged late")
        now, incidents = self.replay.of_metric(fresh.metric), self.suite.calibration.excluded_periods
        pairs = [
            (value, other)
            for n, value in values.items()
            if value is not None
            and (other := now.get(n, value if not now else None)) is not None
            and self.replay.period(n) not in incidents
        ]
        leeway = SAME_SCALE if strength.validity(old) == strength.validity(fresh) else 0
        if not pairs or any(abs(a - b) > leeway * abs(b) for a, b in pairs):
            return None
        tighter = strength.no_wider(fresh, old.limits)
        reason = strength.why_stronger(old, fresh, median(value for _, value in pairs))
        if self.new.may_tighten and tighter.limits != old.limits:
            reason = reason or "The settings have changed"
        if self._broken_anywhere and old.metric.anchored_to:
            return None  # its anchor would move
        return Renewal(tighter, reason) if reason else None


def _has_jumped(check: Check, anchor: Anchor, later: Anchor, alarms: Iterable[date | None]) -> bool:
    """Whether it has alarmed on the way to a level beyond its limits, which only a person may call right."""
    if not (relative := relative_in(check.metric)):
        return False
    move = median(map(relative.move, anchor.levels, later.levels))
    is_beyond = check.limits.alarm(move if relative.pad is None else 100 * exp(min(move, 100)))
    return is_beyond and sum(anchor.age(period) > 0 for period in alarms if period) >= LASTING_ALARMS
