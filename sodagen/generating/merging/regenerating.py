"""Regenerating without loss: a fresh fit is reviewed, merged with the file, and written into it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from sodagen.calibration.suite import BROKEN_NOW, Suite
from sodagen.checks.check import ANY_KEY, Check, Origin, Proposal
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.lock import Lock
from sodagen.formats.rewriting import File, as_it_stands, as_written
from sodagen.formats.soda_text import SCHEMA_NAME, Context, stated_types
from sodagen.generating.merging import cautions, privacy
from sodagen.generating.merging.changes import ANCHORED, Changes, Held, accept_command
from sodagen.generating.merging.merge import is_edited, merge
from sodagen.generating.merging.new_settings import NewSettings
from sodagen.generating.merging.replay import Replay
from sodagen.generating.merging.review import Review
from sodagen.generating.merging.schema import SchemaChange
from sodagen.generating.merging.writing import Writing
from sodagen.sources.base import Source


@dataclass
class Regenerating(Generic[File]):
    """`now` is the lock of a new file, less its checks. What is done is added to `changes`."""

    file: File
    source: Source
    suite: Suite
    now: Lock
    header: Sequence[str]
    changes: Changes
    restored: Collection[str] = ()  # the ids of deleted checks that a person wants back

    def __post_init__(self) -> None:
        self.context, self.table = Context.of(self.suite), self.suite.plan.scope.table
        self.reasons: dict[str, str] = {}
        self.before = self.file.lock or Lock()
        self.now = self.now.changed(own_filter=self.file.has_own_filter(self.context))
        self.new = NewSettings.between(self.file.lock or self.now, self.now)
        self.schema = SchemaChange.of(self.file, self.source, self.table)
        self.replay = Replay(self.source, self.suite)

    def merged(self) -> File:
        if self._has_lost_its_dates():
            return self.file
        self.file = privacy.without_edited_values(self.file, self.table, gives_up=bool(self.new.other_rows))
        base = as_written(self.file, self.table)
        theirs = as_it_stands(self.file, base)
        hidden = privacy.hidden_columns(self.file, self.suite, None if self.new.other_rows else self.replay)
        review = Review(self.suite, self.replay, self.before, self.schema, self.new, hidden)
        fresh = self._revised(base, theirs, review)
        fresh |= self._additions(review, base, theirs, fresh)
        merged = merge(base, theirs, fresh)
        privacy.refuse_values(self.file, self.suite, hidden, merged, theirs)
        _tell(self.changes, theirs, merged, self.reasons)
        self.changes.vanished += self.schema.gone
        # The SQL of a check on a changed column stays as it is, until a person accepts that.
        ours = [
            merged[id_]
            for id_, check in theirs.items()
            if id_ in merged and id_ in base and check.metric == base[id_].metric
            if not (merged[id_].metric.is_opaque or self.schema.cause(check.metric.columns_read))
        ]
        frame = list(self.file.frame_items(self.context, self.now, self._expected_types()))
        is_fixed = BROKEN_NOW in self.file.text and BROKEN_NOW not in " ".join(self.header)
        writing = Writing(self.file, self.suite, self.now, self.changes, self.new.other_rows)
        later = writing.written(theirs, merged, ours, frame, self.header, is_fixed or bool(self.new))
        cautions.add_to(self.changes, self.file, later, self.suite, self.new, frame)
        return later

    def _has_lost_its_dates(self) -> bool:
        """Every check reads the business date, so all are held if that column has changed."""
        dated_by, asked = self.before.period.get("date_column", ""), self.suite.settings.date_column
        changed = (*self.schema.gone, *self.schema.retyped)
        names = [name for name in (dated_by, *dated_by.split(",")) if name in changed]
        cause = self.schema.cause(names)
        if not cause or asked not in (None, dated_by) or self.new.has_other_engine:
            return False
        is_gone = not set(names).isdisjoint(self.schema.gone)
        way_out = "generate again with --date-column" if is_gone else self._accepting_the_schema
        self.changes.held.append(
            Held(SCHEMA_ID, "Every check", cause, "date the rows in another way", way_out)
        )
        return True

    @property
    def _accepting_the_schema(self) -> str:
        return accept_command(self.file.name, self.replay.period(self.replay.latest), [SCHEMA_ID])

    def _revised(
        self, base: Mapping[str, Check], theirs: Mapping[str, Check], review: Review
    ) -> dict[str, Check]:
        """What sodagen would now have in place of each check that it wrote, less those that should go."""
        ours = {id_: base[id_] for id_ in theirs if id_ in base and theirs[id_].metric == base[id_].metric}
        fitted = {check.id: check for check in self.suite.checks}
        if reason := self.new.other_rows:
            self.reasons = dict.fromkeys(ours, reason)
            return {id_: fitted[id_] for id_ in base if id_ in fitted}
        verdicts = review.verdicts(ours, theirs)
        for id_, hold in verdicts.holds.items():
            by_schema = self.schema.cause(hold.columns) and self.file.column_types()
            command = accept_command(self.file.name, hold.period, [SCHEMA_ID if by_schema else id_])
            self.changes.held.append(Held(id_, theirs[id_].name, hold.cause, hold.refit, command))
        self.reasons = {id_: renewal.reason for id_, renewal in verdicts.renewals.items()}
        renewed = {**base, **{id_: renewal.check for id_, renewal in verdicts.renewals.items()}}
        return {id_: check for id_, check in renewed.items() if check}

    def _additions(
        self,
        review: Review,
        base: Mapping[str, Check],
        theirs: Mapping[str, Check],
        kept: Mapping[str, Check],
    ) -> dict[str, Check]:
        """The fresh checks that the file lacks, along with anything that does their job."""
        fitted, candidates = {check.id for check in self.suite.checks}, self.suite.calibration.candidates
        gone = {
            id_ for id_ in theirs if id_ in base and id_ not in kept and not is_edited(base[id_], theirs[id_])
        }
        unfitted = (candidates.get(check.key) for id_, check in base.items() if id_ not in fitted | gone)
        guarded = {one.check.guards for one in unfitted if one} - {"", ANY_KEY}
        settled = set() if self.new.may_change_kinds else {id_.partition("__")[0] for id_ in base}

        def is_needless(check: Proposal) -> bool:
            # Extras come and go with the room that others leave, which is no reason to change a file.
            late_extra = check.extra and check.id.partition("__")[0] in settled
            return late_extra or check.guards in guarded or not review.may_add(check)

        lacking = [check for check in self.suite.checks if check.id not in base and check.id not in theirs]
        asked = [check for check in lacking if check.origin is Origin.PERSON or check.id in self.restored]
        wanted = [check for check in lacking if check not in asked and not is_needless(check)]
        # One of ours that a fresh fit lacks has stayed too, and needs no twin.
        others = [id_ for id_ in theirs.keys() - gone if id_ not in fitted or not self.file.is_untouched(id_)]
        repeats = self.file.repeats(wanted, others, self.context)
        added = {check.id for check in (*asked, *wanted)} - repeats
        return {check.id: check for check in lacking if check.id in added}

    def _expected_types(self) -> dict[str, str]:
        """A schema check that is alarming is held too, but takes in new columns."""
        now, changed = (
            stated_types(self.context, self.file.version),
            (*self.schema.gone, *self.schema.retyped),
        )
        has_check = self.file.lock and SCHEMA_ID in self.file.frame and self.suite.settings.wants("schema")
        if not (changed and has_check) or self.new.has_other_engine:
            return now
        cause = "; ".join(str(self.schema.cause([name])) for name in changed[:5]).replace("; The", "; the")
        refit = "take the columns as they are now"
        self.changes.held.append(Held(SCHEMA_ID, SCHEMA_NAME, cause, refit, self._accepting_the_schema))
        before = self.file.column_types()
        return (
            {name: before[name] for name in before if name in now or name in changed}
            | now
            | {name: before[name] for name in changed}
        )


def _tell(
    changes: Changes, theirs: Mapping[str, Check], merged: Mapping[str, Check], why: Mapping[str, str]
) -> None:
    for id_, check in {**theirs, **merged}.items():
        if id_ not in theirs:
            changes.added.append(check.name)
        elif why.get(id_) == ANCHORED:
            changes.anchored.append(check.name)
        elif id_ not in merged or is_edited(theirs[id_], check):
            (changes.refitted if id_ in merged else changes.removed).append(check.name)
            changes.reasons[check.name] = why.get(id_, "")
