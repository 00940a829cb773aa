"""Regenerating without loss.

A file keeps a stamp of each piece as sodagen wrote it. A piece that still has its stamp is sodagen's, to
refit or remove. Any other is a person's, and stays. A stamp without its piece was edited or deleted, and is
never written again.
"""

from collections.abc import Callable, Collection, Mapping

from sodagen.checkfile import SodaFile, table_in
from sodagen.checkfile.state import State
from sodagen.checkfile.written import Written
from sodagen.checks.check import ANY_KEY, Check, Origin
from sodagen.merging import cautions
from sodagen.merging.blocks import CHECK, Block, is_comment, split_blocks
from sodagen.merging.changes import Changes
from sodagen.merging.editing import Editor, comment_digest, swap_comment
from sodagen.merging.pieces import (
    FILTER,
    HEADER,
    Stamp,
    content_digest,
    fresh_pieces,
    home_section,
    untouched,
    written,
)
from sodagen.merging.repeats import subjects
from sodagen.output.suite import Suite

FitTest = Callable[[Mapping[str, tuple[Written, Written | None]]], set[str]]


def stamped(text: str, suite: Suite, state: State) -> str:
    """Fresh YAML, with the state that will tell edits from it."""
    root = split_blocks(text, "The checks")
    stamps = {id_: Stamp.of(block) for id_, block in fresh_pieces(root, suite).items()}
    return _with_state(text, state, stamps | {HEADER: Stamp(comment_digest(_header(root)))}, "\n")


def merge(old: SodaFile, text: str, suite: Suite, state: State, fitting: FitTest, changes: Changes) -> str:
    """`text` and `state` are what a new file would hold; `state.wrote` has the ids whose stamps still count.

    What is done is added to `changes`.
    """
    merging = _Merge(old, text, suite, state, changes)
    merging.renew_stale(fitting)
    merging.add_new()
    merging.drop_vanished_columns()
    merging.warn()
    merged = merging.finished()
    SodaFile.parse(merged, f"What merging would make of {old.name}")
    return merged


def without_checks(text: str, ids: Collection[str]) -> str:
    """As if a person had deleted these checks, unless they have edited them."""
    state, editor = State.read(text, "The checks") or State(), Editor(text, "The checks")
    stamps = {id_: Stamp.read(stamp) for id_, stamp in state.wrote.items()}
    for id_, block in untouched(editor.root, stamps).items():
        if id_ in ids:
            editor.remove(block, stamps[id_].comment)
    return _with_state(editor.text(), state, stamps, editor.newline)


class _Merge:
    def __init__(self, old: SodaFile, text: str, suite: Suite, state: State, changes: Changes) -> None:
        self.old, self.suite, self.state, self.changes = old, suite, state, changes
        self.table, self.editor = suite.plan.scope.table, Editor(old.text, old.name)
        self.fresh_root = split_blocks(text, "The checks")
        self.fresh = fresh_pieces(self.fresh_root, suite)
        self.fresh_stamps = {id_: Stamp.of(block) for id_, block in self.fresh.items()}
        if old.state:
            self.stamps = {id_: Stamp.read(one) for id_, one in old.state.wrote.items() if id_ in state.wrote}
        else:
            self.stamps = self._adopted()
        self.same_settings = not old.state or old.state.fit == state.fit
        self.home = home_section(self.editor.root, self.fresh_root, self.stamps)
        self.ours = untouched(self.editor.root, self.stamps, self.home)

    def _adopted(self) -> dict[str, Stamp]:
        """In a file without state, what is just as sodagen would write it counts as sodagen's."""
        found = {content_digest(block) for block in self.editor.root.walk() if block.children is None}
        stamps = {id_: stamp for id_, stamp in self.fresh_stamps.items() if stamp.content in found}
        if not self.old.was_generated:
            return stamps
        # It once had all of its columns' checks, so those that it lacks were deleted.
        columns = {name for check in self.old.checks() for name in check.columns}
        fitted = (check for check in self.suite.checks if check.origin is not Origin.PERSON)
        return {check.id: Stamp("deleted") for check in fitted if columns.issuperset(check.columns)} | stamps

    def renew_stale(self, fitting: FitTest) -> None:
        stale = [id_ for id_ in self.ours if self._differs(id_) or self._moves(id_)]
        pairs = {
            id_: (written(self.ours[id_]), written(self.fresh[id_]) if id_ in self.fresh else None)
            for id_ in stale
            if self.ours[id_].key == CHECK
        }
        fit = fitting(pairs) if self.same_settings else set()
        for id_ in stale:
            if id_ not in fit:
                self._renew(id_)

    def _differs(self, id_: str) -> bool:
        return id_ not in self.fresh or self.fresh_stamps[id_].content != self.stamps[id_].content

    def _moves(self, id_: str) -> bool:
        """To another column's list or, when the table gains or loses its periods, to another section."""
        here, there = self.ours[id_].path, self.fresh[id_].path
        return here != there and not (here[-1] == CHECK and self.home and self.same_settings)

    def _renew(self, id_: str) -> None:
        block, fresh, comment = self.ours[id_], self.fresh.get(id_), self.stamps[id_].comment
        name = written(fresh or block).name if block.key == CHECK else " ".join(block.path)
        if fresh:
            if self._moves(id_):
                self.editor.remove(block, comment)
                self.ours[id_] = self.editor.insert(fresh, None)
            else:
                self.editor.replace(block, fresh, comment)
            self.stamps[id_] = self.fresh_stamps[id_]
            self.changes.refitted.append(name)
        # A filter or a variable stays, as a person's checks may need it.
        elif block.key == CHECK or block.path[0] == "columns":
            self.editor.remove(block, comment)
            del self.ours[id_], self.stamps[id_]
            self.changes.removed.append(name)

    def add_new(self) -> None:
        wanted, previous = self._wanted(), dict[tuple[str, ...], Block]()
        for id_, fresh in self.fresh.items():
            if id_ not in self.stamps and wanted(id_, fresh):
                renamed = self.home if fresh.key == CHECK and self.same_settings else None
                self.ours[id_] = self.editor.insert(fresh, previous.get(fresh.path[:-1]), renamed)
                self.stamps[id_] = self.fresh_stamps[id_]
                if fresh.key in (CHECK, "data_type"):
                    self.changes.added.append(
                        written(fresh).name if fresh.key == CHECK else f"the type of {fresh.path[1]}"
                    )
            if id_ in self.ours:
                previous[fresh.path[:-1]] = self.ours[id_]

    def _wanted(self) -> Callable[[str, Block], bool]:
        """Tells whether the file lacks a fresh piece, and anything that does its job."""
        periodic, trials = bool(self.suite.plan.calendar), self.suite.calibration.trials
        checks = {check.id: check for check in self.suite.checks}
        taken = {subject for check in self._theirs() for subject in subjects(check, periodic)}
        leaves = {block.path for block in self.editor.root.walk() if block.children is None}
        guarded = {trials[id_].check.guards for id_ in self.stamps.keys() - self.fresh if id_ in trials}
        settled = {id_.partition("__")[0] for id_ in self.stamps} if self.same_settings else set()

        def is_needless(check: Check) -> bool:
            # Extras come and go with the room that others leave, which is no reason to change a file.
            late_extra = check.extra and check.id.partition("__")[0] in settled
            return late_extra or (check.guards in guarded and check.guards not in ("", ANY_KEY))

        def wanted(id_: str, fresh: Block) -> bool:
            if fresh.key != CHECK:
                # A column that stands on one line is a leaf itself, and cannot take a type.
                return leaves.isdisjoint((fresh.path, fresh.path[:-1]))
            if (check := checks.get(id_)) and check.origin is Origin.PERSON:
                return True
            return not (check and is_needless(check)) and taken.isdisjoint(subjects(written(fresh), periodic))

        return wanted

    def _theirs(self) -> list[Written]:
        ours, table = set(self.ours.values()), self.table.name.casefold()
        found = (written(b) for b in self.editor.root.walk() if b.key == CHECK and b not in ours)
        return [check for check in found if not check.dataset or table_in(check.dataset).casefold() == table]

    def drop_vanished_columns(self) -> None:
        """A contract's entry for one goes once nothing is left in it."""
        listed = (name for check in self.old.checks() if check.kind == "schema" for name in check.columns)
        vanished = [
            name for name in dict.fromkeys((*listed, *self.old.column_types())) if not self.table.has(name)
        ]
        self.changes.vanished += vanished
        columns = self.editor.root.child("columns")
        for column in list(columns.children or ()) if columns else ():
            if column.key in vanished and len(column.children or ()) == 1:
                self.editor.remove(column)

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
        if self.changes.added or self.changes.refitted or self.changes.removed or not self.same_settings:
            header = _header(self.fresh_root)
            fresh = Stamp(comment_digest(header))
            known, lines = self.stamps.get(HEADER, fresh).content, self.editor.moved(header, 0)
            if any(swap_comment(block, known, lines) for block in self.editor.root.children or ()):
                self.stamps[HEADER] = fresh
        return _with_state(self.editor.text(), self.state, self.stamps, self.editor.newline)


def _header(root: Block) -> list[str]:
    return [line for line in next(root.walk()).lead if is_comment(line)]


def _with_state(text: str, state: State, stamps: Mapping[str, Stamp], newline: str) -> str:
    wrote = {id_: str(stamp) for id_, stamp in stamps.items() if stamp.content}
    gap = "" if text.endswith(newline * 2) else newline
    return text + gap + "".join(line + newline for line in state.model_copy(update={"wrote": wrote}).lines())
