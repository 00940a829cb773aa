"""A checks file on its way to letting some periods pass."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from datetime import date
from functools import cached_property

from sodagen import pipeline
from sodagen.calibration.suite import Suite
from sodagen.checks.check import RULE_TOPIC
from sodagen.common.progress import quiet
from sodagen.common.text import from_to
from sodagen.errors import InputError
from sodagen.formats.amending import CheckText
from sodagen.formats.blocks import Block, split_blocks
from sodagen.formats.editing import Editor
from sodagen.formats.file import SodaFile
from sodagen.formats.identity import SCHEMA_ID
from sodagen.formats.loading import parse_file
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.reading import columns_read
from sodagen.formats.soda_text import stated_type
from sodagen.formats.state import State, metric_note, period_label
from sodagen.generating.memory import with_period
from sodagen.generating.merging.schema import SchemaChange
from sodagen.generating.merging.stamps import (
    Stamp,
    blocks_by_id,
    check_blocks,
    check_in,
    content_digest,
    metric_notes,
    untouched,
    with_state,
)
from sodagen.monitoring.accepting import limits, values
from sodagen.monitoring.accepting.edit import Edit
from sodagen.monitoring.explaining.telling import shows_values
from sodagen.monitoring.judging import Judge
from sodagen.monitoring.results import NOT_EVALUATED, PROBLEMS, RUNNING, Report, Result
from sodagen.profiling.planning.plan import Plan
from sodagen.sources.base import Source
from sodagen.table import Table

Alarms = list[tuple[Report, Result]]
NEWEST = 7  # periods, which show whether a change has lasted


class Amendment:
    def __init__(self, file: SodaFile, source: Source, table: Table) -> None:
        self.periods = Periods(file, source, table)
        self.ids: set[str] = set()  # of the checks that were changed
        self.notes: list[str] = []
        self._skipped: set[tuple[date | None, str]] = set()
        self._passed: set[tuple[date | None, str]] = set()
        self._change = SchemaChange.of(file, source, table)

    @property
    def file(self) -> SodaFile:
        return self.periods.file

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
                retyped = result.id == SCHEMA_ID not in self.ids and self.file.state and self._change.retyped
                if asked and (result.outcome in PROBLEMS or blocked or retyped) and result.id != RUNNING:
                    found.setdefault(result.id, []).append((report, result))
        self._skipped |= {
            (r.period, one.id) for r in reports for one in r.results if one.outcome == "skipped"
        }
        return {SCHEMA_ID: found[SCHEMA_ID]} if SCHEMA_ID in found else found

    def let_pass(self, alarms: Mapping[str, Alarms]) -> None:
        state = self.file.state
        self._editor = editor = Editor(self.file.text, self.file.name)
        self._stamps = {id_: Stamp.read(stamp) for id_, stamp in (state.wrote if state else {}).items()}
        self._metrics = self.file.metric_notes()
        self._ours = {block: id_ for id_, block in untouched(editor.root, self._stamps).items()}
        checks = {check.id: check for check in self.periods.checks}
        accepted = dict(state.accepted if state else {})
        for id_, own in alarms.items():
            if id_ not in checks:
                raise InputError(f"“{own[0][1].name}” comes from a `for each` section. Edit that by hand.")
            self._amend(checks[id_], own)
            self.ids.add(id_)
            labels = {*accepted.get(id_, ()), *(period_label(report.period) for report, _ in own)}
            accepted |= {id_: sorted(labels)} if id_ != SCHEMA_ID and self._is_kept(id_) else {}
        for block, id_ in self._ours.items():
            self._stamps[id_] = self._stamps[id_]._replace(content=content_digest(block))
        text = editor.text()
        if state:
            text = with_state(
                text,
                state.model_copy(update={"accepted": accepted, "metrics": self._metrics}),
                self._stamps,
                editor.newline,
            )
        self.periods = Periods(parse_file(text, self.file.name), self.periods.source, self.periods.table)

    def _is_kept(self, id_: str) -> bool:
        return id_ in self._stamps or not self.file.state or id_ not in self.file.state.wrote

    def _amend(self, check: ParsedCheck, alarms: Alarms) -> None:
        block, (_, result) = self._block_of(check), alarms[0]
        if check.kind == "schema":
            return self._amend_schema(block)
        if result.outcome == "error" and result.detail != NOT_EVALUATED:
            return self._remove(check, block, str(result.detail))
        judge, dialect = Judge(self.periods), self.periods.source.dialect.name
        if shows_values(check, self.periods, judge.is_personal):
            raise InputError(f"A new limit for “{check.title}” would show a personal value. Edit it by hand.")
        edit = Edit(CheckText(block, self._editor.newline), check, self.periods, lambda: self._plan)
        days = [report.period for report, _ in alarms]
        is_personal = any(map(judge.is_personal, columns_read(check, self.periods.table, dialect)))
        note = None if is_personal or check.id in self.ids else values.allow(edit, days)
        note = note or limits.let_pass(edit, alarms, self._newest)
        if edit.new_notation:
            self._metrics[check.id] = metric_note(edit.new_notation, check_in(block).sql)
        when = f" for {from_to(days[0], days[-1])}" if days[0] else ""
        self.notes.append(f"{check.title}: {note}.")
        self._comment(block, f"Accepted{when}: {note}.")
        return None

    def _amend_schema(self, block: Block) -> None:
        table, dialect = self.periods.table, self.periods.source.dialect
        dates = (self.file.state.period.get("date_column", "") if self.file.state else "").split(",")
        if lost := [name for name in self._change.gone if name in dates]:
            raise InputError(
                f"Every check needs the column {lost[0]}. Generate them again with --date-column."
            )
        for check in self.periods.checks:
            read = columns_read(check, table, dialect.name) if self.periods.is_main(check) else []
            if check.kind != "schema" and (gone := [name for name in read if name in self._change.gone]):
                self._remove(check, self._block_of(check), f"The column {gone[0]} is gone.")
        change = self._change
        types = {
            name: stated_type(table.column(name), table, dialect, self.file.version)
            for name in change.retyped
        }
        for removed in self.file.set_types(
            self._editor, block, types | dict.fromkeys(change.gone, ""), change.gone
        ):
            self._stamps.pop(self._ours.pop(removed, ""), None)
        self.notes.append(f"The schema: {change}.")

    def _remove(self, check: ParsedCheck, block: Block, cause: str) -> None:
        read = columns_read(check, self.periods.table, self.periods.source.dialect.name)
        if not (reason := self._change.cause(read)) or not (id_ := self._ours.pop(block, None)):
            raise InputError(f"“{check.title}” cannot run. {cause} Edit or delete it by hand.")
        self.ids.add(check.id)
        # A check of whole rows would be missed for the sake of one column.
        if "__" not in id_ and (fresh := self._refitted[1].get(id_)):
            self._editor.replace(block, fresh, self._stamps[id_].comment)
            self._stamps[id_], self._ours[block] = Stamp.of(fresh), id_
            self._metrics |= metric_notes(self._refitted[0], {id_: block})
            self.notes.append(f"{check.title}: fitted again. {reason}.")
            return
        self._editor.remove(block, self._stamps[id_].comment)
        # A stamp without its check counts as a deletion, so it goes too, unless a setting still asks for the
        # rule.
        if RULE_TOPIC not in id_:
            del self._stamps[id_]
        self.notes.append(f"{check.title}: removed. {reason}.")

    def _block_of(self, check: ParsedCheck) -> Block:
        if block := check_blocks(self.file, self._editor.root).get(check.id):
            return block
        raise InputError(f"“{check.title}” shares its line with others. Edit it by hand.")

    def _comment(self, block: Block, text: str) -> None:
        id_ = self._ours.get(block, "")
        digest = self._editor.add_comment(block, text, self._stamps[id_].comment if id_ else "")
        if id_:
            self._stamps[id_] = self._stamps[id_]._replace(comment=digest)

    @cached_property
    def _refitted(self) -> tuple[Suite, dict[str, Block]]:
        source, state = self.periods.source, self.file.state or State()
        with quiet():
            profile = pipeline.profile_table(source, self._plan.scope.table, state.tagged)
            suite = pipeline.build_suite(source, profile, pipeline.session_for(source, state), state)
        _, print_ = next(self.file.printers(suite, [self.file]))
        return suite, blocks_by_id(split_blocks(print_(suite), self.file.name))

    @cached_property
    def _plan(self) -> Plan:
        source = self.periods.source
        source.settings = with_period(source.settings, self.periods.table, self.file.state or State())
        with quiet():
            return pipeline.plan_table(source, self.periods.table)

    @property
    def _newest(self) -> list[date]:
        if not self.file.state or not self.file.state.period:
            return []
        return [period for period, rows in zip(self._plan.periods, self._plan.counts, strict=False) if rows][
            -NEWEST:
        ]
