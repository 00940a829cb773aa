"""A checks file on its way to letting some periods pass."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Generic

from sodagen import pipeline
from sodagen.accepting import limits, values
from sodagen.accepting.edit import Edit, ExportEdit, SodaEdit
from sodagen.calibration.evidence import in_brief
from sodagen.calibration.suite import Suite
from sodagen.checks.check import RULE_TOPIC, Check, Limits
from sodagen.checks.custom_sql import CustomSql
from sodagen.checks.periods import Scope
from sodagen.common.progress import quiet
from sodagen.common.text import as_plain_text, from_to, joined
from sodagen.errors import InputError
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.lock import Lock, Locked, period_label
from sodagen.formats.periods import Periods
from sodagen.formats.reading import columns_read
from sodagen.formats.rewriting import File, Rewriting, as_it_stands, as_written
from sodagen.formats.soda_file import SodaFile
from sodagen.formats.soda_text import Context, stated_type
from sodagen.generating.memory import with_period
from sodagen.generating.merging.merge import merge
from sodagen.generating.merging.schema import SchemaChange, new_columns
from sodagen.profiling.planning.plan import Plan
from sodagen.running.disclosure import shows_values
from sodagen.running.judging import Judge
from sodagen.running.results import NOT_EVALUATED, PROBLEMS, RUNNING, Report, Result
from sodagen.sources.base import Source
from sodagen.table import Table

Alarms = list[tuple[Report, Result]]
NEWEST = 7  # periods, which show whether a change has lasted


class Amendment(Generic[File]):
    def __init__(self, file: File, source: Source, table: Table) -> None:
        self.source, self.table = source, table
        self.ids: set[str] = set()  # of the checks that were changed
        self.notes: list[str] = []
        self.schema = SchemaChange.of(file, source, table)
        self._skipped: set[tuple[date | None, str]] = set()
        self._passed: set[tuple[date | None, str]] = set()
        self._take(file)

    def _take(self, file: File) -> None:
        self.file = file
        vars(self).pop("periods", None)

    @cached_property
    def periods(self) -> Periods:
        assert isinstance(self.file, SodaFile)
        return Periods(self.file, self.source, self.table)

    def without_former_levels(self, report: Report) -> Report:
        """A period that passed before a band moved is at the former level, which stays out."""
        kept = [
            r
            for r in report.results
            if r.outcome not in PROBLEMS or (report.period, r.id) not in self._passed
        ]
        self._passed |= {(report.period, r.id) for r in report.results if r.outcome == "pass"}
        return replace(report, results=tuple(kept))

    def alarms_in(
        self, reports: Sequence[Report], ids: Set[str], also: Mapping[date | None, Set[str]]
    ) -> dict[str, Alarms]:
        """By id. A changed schema comes first and alone, as the other checks may depend on it."""
        found: dict[str, Alarms] = {}
        for report in reports:
            wanted = ids | also.get(report.period, set())
            for result in report.results:
                # With a check go those that its failure kept from being evaluated.
                stranded = result.outcome == "error" and (report.period, result.id) in self._skipped
                blocked = result.outcome == "skipped" and result.id in wanted
                asked = not wanted or result.id in wanted or stranded
                # Soda 4 takes some types for the same that regenerating tells apart.
                retyped = result.id == SCHEMA_ID not in self.ids and self.file.lock and self.schema.retyped
                if asked and (result.outcome in PROBLEMS or blocked or retyped) and result.id != RUNNING:
                    found.setdefault(result.id, []).append((report, result))
        self._skipped |= {
            (r.period, one.id) for r in reports for one in r.results if one.outcome == "skipped"
        }
        return {SCHEMA_ID: found[SCHEMA_ID]} if SCHEMA_ID in found else found

    def let_pass(self, alarms: Mapping[str, Alarms]) -> None:
        if SCHEMA_ID in alarms:
            self._take_schema()
            return
        amended, gone = {}, {}
        for id_, own in alarms.items():
            result = own[0][1]
            if id_ not in self.file.entries:
                raise InputError(f"“{result.name}” comes from a `for each` section. Edit that by hand.")
            if result.outcome == "error" and result.detail != NOT_EVALUATED:
                gone[id_] = str(result.detail)
            else:
                amended[id_] = self._amended(self.edit_of(id_), own)
        self._write(amended, gone)
        self.ids.update(alarms)
        if lock := self.file.lock:
            checks = dict(lock.checks)
            for id_ in amended:
                locked = checks.get(id_, Locked(status="yours"))
                periods = {*locked.accepted, *(period_label(report.period) for report, _ in alarms[id_])}
                checks[id_] = locked.model_copy(update={"accepted": tuple(sorted(periods))})
            self._take(self.file.changed(self.file.text, lock.changed(checks=checks)))

    def edit_of(self, id_: str) -> Edit:
        file, locked = self.file, self.file.lock and self.file.lock.checks.get(id_)
        check = as_written(file, self.table, [id_]).get(id_) or Check(id=id_, metric=CustomSql(""))
        table = self.periods.table if isinstance(file, SodaFile) else self.table
        check = replace(
            check, name=file.entries[id_].name, metric=file.metric_of(id_, table) or CustomSql("")
        )
        if not isinstance(file, SodaFile):
            assert locked
            return ExportEdit(
                check.with_limits(file.entries[id_].limits or Limits()), self.source, self.context.scope
            )
        parsed = next(one for one in self.periods.checks if one.id == id_)
        is_plain = parsed.kind != "freshness" and parsed.limits.keys() <= parsed.bands.by_level.keys()
        return SodaEdit(
            check.with_limits(parsed.bands if is_plain else Limits()), self.source, parsed, self.periods
        )

    def _amended(self, edit: Edit, alarms: Alarms) -> tuple[Check, Check]:
        """The check before and after."""
        old, days = edit.check, [report.period for report, _ in alarms]
        if not old.limits.by_level:
            raise InputError(f"“{old.name}” has no limit that is a plain range of numbers. Edit it by hand.")
        personal = {name.casefold() for name in (self.file.lock.personal if self.file.lock else ())}
        is_personal = any(name.casefold() in personal for name in self._columns_of(old.id))
        if isinstance(edit, SodaEdit):
            judge = Judge(self.periods)
            is_personal = any(map(judge.is_personal, self._columns_of(old.id)))
            if shows_values(edit.parsed, self.periods, judge.is_personal):
                raise InputError(
                    f"A new limit for “{old.name}” would show a personal value. Edit it by hand."
                )
        allowed = None if is_personal or old.id in self.ids else values.allow(edit, days)
        new, note = allowed or limits.let_pass(edit, alarms, self._newest)
        self.notes.append(f"{old.name}: {note}.")
        when = f" for {from_to(days[0], days[-1])}" if days[0] else ""
        return old, replace(new, evidence=joined(old.evidence, f"Accepted{when}: {note}."))

    def _columns_of(self, id_: str) -> list[str]:
        if not isinstance(self.file, SodaFile):
            return list(metric.columns_read) if (metric := self.file.metric_of(id_, self.table)) else []
        check = next(one for one in self.periods.checks if one.id == id_)
        return (
            columns_read(check, self.periods.table, self.source.dialect.name)
            if self.periods.is_main(check)
            else []
        )

    def _take_schema(self) -> None:
        change, facts = self.schema, self.file.facts
        dates = (facts.period.get("date_column", "") if facts else "").split(",")
        if lost := [name for name in change.gone if name in dates]:
            raise InputError(
                f"Every check needs the column {lost[0]}. Generate them again with --date-column."
            )
        reading = {
            id_: [name for name in self._columns_of(id_) if name in change.gone] for id_ in self.file.entries
        }
        self._write({}, {id_: f"The column {gone[0]} is gone." for id_, gone in reading.items() if gone})
        types = {
            name: stated_type(self.table.column(name), self.table, self.source.dialect, self.file.version)
            for name in change.retyped
        }
        rewriting = Rewriting(self.file, self.context)
        rewriting.set_types(types, change.gone)
        later, new = rewriting.finished(), new_columns(self.file, self.table)
        lock = later.lock and later.lock.changed(unlisted=[*later.lock.unlisted, *new])
        self._take(later.changed(later.text, lock))
        self.ids.add(SCHEMA_ID)
        said = joined(str(change), *(f"{name} is new" for name in new), by="; ")
        self.notes.append(f"The schema: {as_plain_text(said)}.")

    def _write(self, amended: Mapping[str, tuple[Check, Check]], gone: Mapping[str, str]) -> None:
        """`gone` has the checks that cannot run any more, each with the cause."""
        base = as_written(self.file, self.table)
        theirs = as_it_stands(self.file, base)
        # Whoever accepts an alarm asks for the change, also to a check that they have edited.
        asked = {id_: old for id_, (old, _) in amended.items()}
        fresh = {id_: check for id_, check in base.items() if id_ not in gone}
        fresh |= {id_: new for id_, (_, new) in amended.items()}
        # A check of whole rows would be missed for the sake of one column.
        fresh |= {id_: check for id_ in gone if "__" not in id_ and (check := self._refitted(id_))}
        merged = merge(base | asked, theirs | asked, fresh)

        rewriting = Rewriting(self.file, self.context)
        for id_, cause in gone.items():
            name, reason = theirs[id_].name, self.schema.cause(self._columns_of(id_))
            if not reason or (id_ in merged and merged[id_].metric == theirs[id_].metric):
                raise InputError(f"“{name}” cannot run. {cause} Edit or delete it by hand.")
            if id_ in merged:
                rewriting.put(merged[id_])
            self.notes.append(f"{name}: {'fitted again' if id_ in merged else 'removed'}. {reason}.")
        removed = gone.keys() - merged.keys()
        # A setting still asks for a rule, so that one counts as deleted.
        rules = {id_ for id_ in removed if RULE_TOPIC in base[id_].key}
        rewriting.remove(removed, deleted=rules)
        for id_, old in asked.items():
            rewriting.change(old, merged[id_])
        self.ids.update(gone)
        self._take(rewriting.finished())

    def _refitted(self, id_: str) -> Check | None:
        check = next((one for one in self._suite.checks if one.id == id_), None) if self.file.lock else None
        return check and replace(check, evidence=in_brief(check.evidence))

    @cached_property
    def _suite(self) -> Suite:
        source, lock = self.source, self.file.lock or Lock()
        with quiet():
            profile = pipeline.profile_table(source, self._plan.scope.table, lock.tagged)
            return pipeline.build_suite(source, profile, pipeline.session_for(source, lock), lock)

    @cached_property
    def context(self) -> Context:
        """Without a lock no metric of ours is known, and the others need no periods."""
        scope = self._plan.scope if self.file.lock else Scope(self.table, None)
        if isinstance(self.file, SodaFile):  # the file goes on naming its own table, and never a copy
            scope = replace(scope, table=self.periods.redirect.as_own(scope.table))
        return Context(scope, self.source.dialect, self.source.settings)

    @cached_property
    def _plan(self) -> Plan:
        self.source.settings = with_period(self.source.settings, self.table, self.file.facts or Lock())
        with quiet():
            return pipeline.plan_table(self.source, self.table)

    @property
    def _newest(self) -> list[date]:
        if not self.file.facts or not (
            self.file.facts.period or (self.file.facts.table and not self.file.lock)
        ):
            return []
        loaded = zip(self._plan.periods, self._plan.counts, strict=False)
        return [period for period, rows in loaded if rows][-NEWEST:]
