"""Regenerating without loss.

A file keeps a stamp of each block as sodagen wrote it. A block that still has its stamp is sodagen's, to
refit or remove. Any other is a person's, and stays. A stamp without its block was edited or deleted, and is
never written again.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from sodagen.calibration.suite import BROKEN_NOW, Suite
from sodagen.checks.check import ANY_KEY, Origin, Proposal
from sodagen.formats.amending import CheckText
from sodagen.formats.blocks import CHECK, Block, is_comment, split_blocks
from sodagen.formats.editing import Editor, comment_digest, swap_comment
from sodagen.formats.identity import SCHEMA_ID, soda_identity
from sodagen.formats.loading import parse_file
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.periods import Periods
from sodagen.formats.sodacl_file import table_in
from sodagen.formats.state import UNKNOWN, State
from sodagen.generating.merging import cautions
from sodagen.generating.merging.changes import Changes, Held, accept_command
from sodagen.generating.merging.repeats import subjects
from sodagen.generating.merging.review import Review
from sodagen.generating.merging.schema import SchemaChange
from sodagen.generating.merging.stamps import (
    FILTER,
    HEADER,
    SCHEMA,
    Stamp,
    blocks_by_id,
    check_blocks,
    check_in,
    content_digest,
    home_section,
    metric_notes,
    type_id,
    untouched,
    with_state,
)
from sodagen.sql.parsing import same_sql


def stamped(text: str, suite: Suite, state: State, gone: Collection[str] = ()) -> str:
    """Fresh YAML, with the state that will tell edits from it. The ids in `gone` count as deleted."""
    root = split_blocks(text, "The checks")
    blocks = blocks_by_id(root)
    stamps = dict.fromkeys(gone, Stamp(UNKNOWN)) | {id_: Stamp.of(block) for id_, block in blocks.items()}
    state = state.model_copy(update={"metrics": metric_notes(suite, blocks)})
    return with_state(text, state, stamps | {HEADER: Stamp(comment_digest(_header(root)))}, "\n")


def merge(old: Periods, suite: Suite, print_: Callable[[Suite], str], state: State, changes: Changes) -> str:
    """`state` is what a new file would hold; `state.wrote` has the ids whose stamps still count.

    What is done is added to `changes`.
    """
    merging = _Merge(old, suite, print_, state, changes)
    if merging.has_lost_its_dates():
        return old.file.text
    merging.renew()
    merging.add_new()
    merging.warn()
    merged = merging.finished()
    parse_file(merged, f"What merging would make of {old.file.name}")
    return merged


def without_checks(text: str, ids: Collection[str]) -> str:
    """As if a person had deleted these checks."""
    file, editor = parse_file(text), Editor(text, "The checks")
    state = file.state or State()
    stamps = {id_: Stamp.read(stamp) for id_, stamp in state.wrote.items()}
    for id_, block in check_blocks(file, editor.root).items():
        if id_ in ids:
            editor.remove(block, stamps[id_].comment if id_ in stamps else "")
    return with_state(editor.text(), state, stamps, editor.newline)


class _Merge:
    def __init__(
        self, periods: Periods, suite: Suite, print_: Callable[[Suite], str], state: State, changes: Changes
    ) -> None:
        self.old = periods.file
        self.suite = suite
        self.print = print_
        self.state = state
        self.changes = changes
        self.before = before = self.old.state or State()
        self.table, self.editor = suite.plan.scope.table, Editor(self.old.text, self.old.name)
        self._print(suite)
        self.stamps = {id_: Stamp.read(one) for id_, one in before.wrote.items() if id_ in state.wrote}
        self.same_settings = not self.old.state or before.fit == state.fit
        self.home = home_section(self.editor.root, self.fresh_root, self.stamps)
        self.ours = untouched(self.editor.root, self.stamps, self.home)
        self.schema = SchemaChange.of(self.old, periods.source, self.table)
        self.review = Review(periods, suite, self.schema, not self.same_settings)
        self.notes = self.old.metric_notes()
        self.broken_columns: set[str] = set()

    def _print(self, suite: Suite) -> None:
        self.fresh_root = split_blocks(self.print(suite), "The checks")
        self.fresh = blocks_by_id(self.fresh_root)

    @property
    def _is_on_other_engine(self) -> bool:
        from_file = self.old.state and (self.before.file or "." not in self.before.table)
        return (self.before.engine or ("duckdb" if from_file else self.state.engine)) != self.state.engine

    def _reason_to_start_over(self) -> str | None:
        """Where a person has asked for other rows, the file's alarms are no longer about these."""
        if self._is_on_other_engine:
            return "The table is in another engine"
        other_filter = (FILTER in self.stamps and self._differs(FILTER)) or (FILTER in self.fresh) != (
            FILTER in self.stamps
        )
        other_periods = self.old.state and self.before.period != self.state.period
        return (
            "It is fitted on other rows"
            if other_periods or (other_filter and not self.same_settings)
            else None
        )

    def has_lost_its_dates(self) -> bool:
        """Every check reads the business date, so all are held if that column has changed."""
        dated_by, asked = self.before.period.get("date_column", ""), self.suite.settings.date_column
        changed = (*self.schema.gone, *self.schema.retyped)
        names = [name for name in (dated_by, *dated_by.split(",")) if name in changed]
        cause = self.schema.cause(names)
        if not cause or asked not in (None, dated_by) or self._is_on_other_engine:
            return False
        command = accept_command(
            self.old.name, self.review.replay.period(self.review.replay.latest), [SCHEMA_ID]
        )
        way_out = "generate again with --date-column" if set(names) & set(self.schema.gone) else command
        self.changes.held.append(
            Held(SCHEMA_ID, "Every check", cause, "date the rows in another way", way_out)
        )
        return True

    def renew(self) -> None:
        checks = [id_ for id_, block in self.ours.items() if block.key == CHECK and id_ != SCHEMA]
        others = [id_ for id_ in self.ours if id_ not in checks]
        if reason := self._reason_to_start_over():
            reasons = {id_: reason for id_ in checks if self._differs(id_) or self._moves(id_)}
        else:
            reasons = self._reviewed(checks)
        held = () if self._is_on_other_engine else self._held_schema()
        reasons |= {id_: "" for id_ in others if id_ not in held and (self._differs(id_) or self._moves(id_))}
        for id_, why in reasons.items():
            self._renew(id_, why)
        for id_ in checks:
            self._identify(id_)
        self.changes.vanished += self.schema.gone

    def _reviewed(self, ids: list[str]) -> dict[str, str]:
        """The reason for each that changes."""
        olds, printed = (
            {
                id_: replace(check_in(blocks[id_]), id="", dataset=self.old.dataset)
                for id_ in ids
                if id_ in blocks
            }
            for blocks in (self.ours, self.fresh)
        )
        olds = {
            id_: replace(old, notation=self.before.notation_of(id_, old.sql)) for id_, old in olds.items()
        }
        verdicts = self.review.verdicts(olds, printed)
        for id_, hold in verdicts.holds.items():
            by_schema = self.schema.cause(hold.columns) and any(c.id == SCHEMA_ID for c in self.old.checks())
            command = accept_command(self.old.name, hold.period, [SCHEMA_ID if by_schema else id_])
            self.changes.held.append(Held(id_, olds[id_].name, hold.cause, hold.refit, command))
            self.broken_columns.update(hold.columns[:1])
        renewed = {id_: renewal.check for id_, renewal in verdicts.renewals.items() if renewal.check}
        if any(renewed.get(check.id, check) is not check for check in self.suite.checks):
            self._print(replace(self.suite, checks=tuple(renewed.get(c.id, c) for c in self.suite.checks)))
        return {id_: renewal.reason for id_, renewal in verdicts.renewals.items() if self._differs(id_)}

    def _held_schema(self) -> set[str]:
        changed = (*self.schema.gone, *self.schema.retyped)
        check = next((check for check in self.old.checks() if check.id == SCHEMA_ID), None)
        blocks = {SCHEMA, *map(type_id, changed)}
        if not (changed and check and self.suite.settings.wants("schema")) or blocks.isdisjoint(self.ours):
            return set()
        command = accept_command(
            self.old.name, self.review.replay.period(self.review.replay.latest), [SCHEMA_ID]
        )
        cause = "; ".join(str(self.schema.cause([name])) for name in changed[:5]).replace("; The", "; the")
        self.changes.held.append(
            Held(SCHEMA_ID, check.title, cause, "take the columns as they are now", command)
        )
        return blocks

    def _differs(self, id_: str) -> bool:
        if id_ in self.fresh and (own := self.ours.get(id_)) and id_.startswith("file/") and id_ != SCHEMA:
            one, other = (
                " ".join(v.values()) if isinstance(v, dict) else v for v in (own.value, self.fresh[id_].value)
            )
            return not same_sql(one, other, self.suite.plan.dialect.name)
        return id_ not in self.fresh or content_digest(self.fresh[id_]) != self.stamps[id_].content

    def _moves(self, id_: str) -> bool:
        """To another column's list or, when the table gains or loses its periods, to another section."""
        here, there = self.ours[id_].path, self.fresh[id_].path
        return here != there and not self._home_of(id_)

    def _home_of(self, id_: str) -> str | None:
        """The file's section for a fresh check, unless it is printed in one of its own."""
        fresh, usual = self.fresh[id_], home_section(self.fresh_root, self.fresh_root, {})
        return self.home if fresh.key == CHECK and fresh.path[0] == usual and self.same_settings else None

    def _renew(self, id_: str, reason: str) -> None:
        block, fresh, comment = self.ours[id_], self.fresh.get(id_), self.stamps[id_].comment
        name = check_in(fresh or block).name if block.key == CHECK else " ".join(block.path)
        self.changes.reasons[name] = reason or (
            "" if fresh else "Its column is gone, or your settings leave it out"
        )
        self.notes.pop(id_, None)
        if fresh:
            if self._moves(id_):
                self.editor.remove(block, comment)
                self.ours[id_] = self.editor.insert(fresh, None)
            else:
                self.editor.replace(block, fresh, comment)
            self.stamps[id_] = Stamp.of(fresh)
            self.changes.refitted.append(name)
        # A filter or a variable stays, as a person's checks may need it.
        elif block.key == CHECK or block.path[0] == "columns":
            self.editor.remove(block, comment)
            self.editor.drop_empty_columns(self.schema.gone)
            del self.ours[id_], self.stamps[id_]
            self.changes.removed.append(name)

    def _identify(self, id_: str) -> None:
        """In format 1, Soda's own checks in SodaCL did not state their ids."""
        block = self.ours.get(id_)
        if block and (check := check_in(block)).section != "" and not check.id and not check.sql:
            CheckText(block, self.editor.newline).set("identity", soda_identity(self.table.name, id_))
            self.stamps[id_] = self.stamps[id_]._replace(content=content_digest(block))

    def add_new(self) -> None:
        wanted, previous = self._wanted(), dict[tuple[str, ...], Block]()
        for id_, fresh in self.fresh.items():
            if id_ not in self.stamps and wanted(id_, fresh):
                self.ours[id_] = self.editor.insert(fresh, previous.get(fresh.path[:-1]), self._home_of(id_))
                self.stamps[id_] = Stamp.of(fresh)
                if fresh.key in (CHECK, "data_type"):
                    self.changes.added.append(
                        check_in(fresh).name if fresh.key == CHECK else f"the type of {fresh.path[1]}"
                    )
            if id_ in self.ours:
                previous[fresh.path[:-1]] = self.ours[id_]

    def _wanted(self) -> Callable[[str, Block], bool]:
        """Tells whether the file lacks a fresh block, and anything that does its job."""
        plan, candidates = self.suite.plan, self.suite.calibration.candidates
        subjects_of = partial(subjects, periodic=bool(plan.calendar), dialect=plan.dialect.name)
        checks = {check.id: check for check in self.suite.checks}
        # One of ours that a fresh fit lacks has stayed too, and needs no twin.
        outdated = [check_in(b) for id_, b in self.ours.items() if b.key == CHECK and id_ not in self.fresh]
        taken = {subject for check in (*self._theirs(), *outdated) for subject in subjects_of(check)}
        leaves = {block.path for block in self.editor.root.walk() if block.children is None}
        guarded = {
            candidates[id_].check.guards for id_ in self.stamps.keys() - self.fresh if id_ in candidates
        }
        settled = {id_.partition("__")[0] for id_ in self.stamps} if self.same_settings else set()

        def is_needless(check: Proposal) -> bool:
            # Extras come and go with the room that others leave, which is no reason to change a file.
            late_extra = check.extra and check.id.partition("__")[0] in settled
            unfit = not self.broken_columns.isdisjoint(check.columns) or not self.review.may_add(check)
            return late_extra or unfit or (check.guards in guarded and check.guards not in ("", ANY_KEY))

        def wanted(id_: str, fresh: Block) -> bool:
            if fresh.key != CHECK:
                # A column that stands on one line is a leaf itself, and cannot take a type.
                return leaves.isdisjoint((fresh.path, fresh.path[:-1]))
            is_restored = id_ in self.before.wrote
            if (check := checks.get(id_)) and (check.origin is Origin.PERSON or is_restored):
                return True
            return not (check and is_needless(check)) and taken.isdisjoint(subjects_of(check_in(fresh)))

        return wanted

    def _theirs(self) -> list[ParsedCheck]:
        ours, table = set(self.ours.values()), self.table.name.casefold()
        found = (check_in(b) for b in self.editor.root.walk() if b.key == CHECK and b not in ours)
        return [check for check in found if not check.dataset or table_in(check.dataset).casefold() == table]

    def warn(self) -> None:
        theirs, taken_over = self._theirs(), self.stamps.keys() - self.ours
        new_periods = bool(self.old.state and self.old.state.period != self.state.period)
        self.changes.yours += len(theirs)
        self.changes.broken += cautions.broken(theirs, self.suite)
        self.changes.warnings += cautions.warnings(theirs, self.suite, taken_over, new_periods)
        if FILTER in taken_over and FILTER in self.fresh and self._differs(FILTER):
            self.changes.warnings.append(
                "You edited the filter, so it is left as it is, but the checks are now fitted on other rows. "
                f"Make it agree with: {self.fresh[FILTER].value}"
            )

    def finished(self) -> str:
        """The header changes only along with something else, so that newer data alone makes no diff."""
        header, changes = _header(self.fresh_root), self.changes
        mended = BROKEN_NOW in self.old.text and BROKEN_NOW not in "".join(header)
        if changes.added or changes.refitted or changes.removed or mended or not self.same_settings:
            fresh = Stamp(comment_digest(header))
            known, lines = self.stamps.get(HEADER, fresh).content, self.editor.moved(header, 0)
            if any(swap_comment(block, known, lines) for block in self.editor.root.children or ()):
                self.stamps[HEADER] = fresh
        accepted = {
            id_: days for id_, days in self.before.accepted.items() if self.before.period == self.state.period
        }
        same = {
            id_: block
            for id_, block in self.ours.items()
            if block.key == CHECK and id_ in self.fresh
            if same_sql(check_in(block).sql, check_in(self.fresh[id_]).sql, self.suite.plan.dialect.name)
        }
        state = {"accepted": accepted, "metrics": self.notes | metric_notes(self.suite, same)}
        return with_state(
            self.editor.text(), self.state.model_copy(update=state), self.stamps, self.editor.newline
        )


def _header(root: Block) -> list[str]:
    return [line for line in next(root.walk()).lead if is_comment(line)]
