"""Regenerating without loss.

A file keeps a digest of each piece as sodagen wrote it. A piece that still has its digest is sodagen's, to
refit or remove. Any other is a person's, and stays. A digest without its piece was edited or deleted, and is
never written again.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

from sodagen.checkfile import SECTION, SodaFile, table_in
from sodagen.checkfile.metrics import columns_read
from sodagen.checkfile.state import State, is_state
from sodagen.checkfile.written import Written
from sodagen.checks.check import Check, Origin
from sodagen.merging.blocks import CHECK, LINE, Block, is_comment, split_blocks
from sodagen.merging.changes import Changes
from sodagen.merging.editing import Editor, comment_digest, digest, swap_comment
from sodagen.merging.repeats import subjects
from sodagen.output.suite import Suite

HEADER, SCHEMA = "file/header", "file/schema"
FitTest = Callable[[Mapping[str, tuple[Written, Written | None]]], set[str]]


def stamped(text: str, suite: Suite, state: State) -> str:
    """Fresh YAML, with the state that will tell edits from it."""
    root = split_blocks(text, "The checks")
    wrote = {id_: _stamp(block) for id_, block in _pieces(root, suite).items()}
    return _with_state(text, state, wrote | {HEADER: comment_digest(next(root.walk()).lead)}, "\n")


def merge(old: SodaFile, text: str, suite: Suite, state: State, fitting: FitTest, changes: Changes) -> str:
    """`text` and `state` are what a new file would hold, and the stamps that still count.

    What is done is added to `changes`.
    """
    return _Merge(old, text, suite, state, changes).run(fitting)


def without_checks(text: str, ids: Collection[str]) -> str:
    """As if a person had deleted these checks, unless they have edited them."""
    state, root = State.read(text, "The checks"), split_blocks(text.removeprefix("\ufeff"), "The checks")
    stamps = {stamp[:8]: stamp[9:] for id_, stamp in (state.wrote if state else {}).items() if id_ in ids}
    editor = Editor(root, "\n")
    for block in [block for block in root.walk() if block.key == CHECK and _digest(block) in stamps]:
        editor.remove(block, stamps[_digest(block)])
    return "\ufeff" * text.startswith("\ufeff") + root.text()


class _Merge:
    def __init__(self, old: SodaFile, text: str, suite: Suite, state: State, changes: Changes) -> None:
        self.old, self.suite, self.state, self.changes = old, suite, state, changes
        self.newline = "\r\n" if "\r\n" in old.text else "\n"
        own = old.text.removeprefix("\ufeff")
        lines = LINE.findall(own if own.endswith("\n") else own + self.newline)
        # Blanked, not dropped, so that messages count lines as the person's editor does.
        self.root = split_blocks("".join("#:\n" if is_state(line) else line for line in lines), old.name)
        for block in self.root.walk():
            block.lead, block.lines = (
                [line for line in part if line != "#:\n"] for part in (block.lead, block.lines)
            )
        self.editor = Editor(self.root, self.newline)
        self.fresh_root = split_blocks(text, "The checks")
        self.fresh = _pieces(self.fresh_root, suite)
        self.wrote = (
            {id_: stamp for id_, stamp in old.state.wrote.items() if id_ in state.wrote}
            if old.state
            else self._adopted()
        )
        self.same_settings = not old.state or old.state.fit == state.fit
        self.home = self._home()
        self.ours = self._ours()

    def run(self, fitting: FitTest) -> str:
        stale = {
            id_: (_written(block), _written(self.fresh[id_]) if id_ in self.fresh else None)
            for id_, block in self.ours.items()
            if block.key == CHECK and self._differs(id_)
        }
        fit = fitting(stale) if self.same_settings else set()
        for id_ in [id_ for id_ in self.ours if self._differs(id_) and id_ not in fit]:
            self._renew(id_)
        self._add()
        self._point_out()
        if self.changes.added or self.changes.refitted or self.changes.removed or not self.same_settings:
            self._renew_header()
        text = "\ufeff" * self.old.text.startswith("\ufeff") + self.root.text()
        merged = _with_state(text, self.state, self.wrote, self.newline)
        SodaFile.parse(merged, f"What merging would make of {self.old.name}")
        return merged

    def _adopted(self) -> dict[str, str]:
        """In a file without state, what is just as sodagen would write it counts as sodagen's."""
        found = {_digest(block) for block in self.root.walk() if block.children is None}
        wrote = {id_: _stamp(block) for id_, block in self.fresh.items() if _digest(block) in found}
        if re.search(r"(?m)^# .*\. Fitted on ", self.old.text):
            # It was generated whole before files had state, so what it lacks for its columns was deleted.
            columns = {name for written in self.old.checks() for name in written.columns}
            checks = (
                c
                for c in self.suite.checks
                if c.origin is not Origin.PERSON and columns.issuperset(c.columns)
            )
            wrote = {check.id: "deleted" for check in checks} | wrote
        return wrote

    def _home(self) -> str | None:
        """SodaCL's section for our checks, which a person may have renamed."""
        usual = next((block.key for block in self.fresh_root.walk() if SECTION.fullmatch(block.key)), None)
        known = {stamp[:8] for stamp in self.wrote.values()}
        homes = Counter(b.path[0] for b in self.root.walk() if b.key == CHECK and _digest(b) in known)
        return homes.most_common(1)[0][0] if usual and homes and not self.root.child(usual) else usual

    def _ours(self) -> dict[str, Block]:
        ids, ours = {stamp[:8]: id_ for id_, stamp in self.wrote.items()}, dict[str, Block]()
        for block in self.root.walk():
            at_home = block.key != CHECK or not self.home or block.path[0] == self.home
            if block.children is None and at_home and (id_ := ids.get(_digest(block))):
                ours.setdefault(id_, block)
        return ours

    def _differs(self, id_: str) -> bool:
        return self._differs_from_fresh(id_) or self._moves(id_)

    def _moves(self, id_: str) -> bool:
        """To another column's list or, when the table gains or loses its periods, to another section."""
        here, there = self.ours[id_].path, self.fresh[id_].path
        return here != there and not (here[-1] == CHECK and self.home and self.same_settings)

    def _renew(self, id_: str) -> None:
        block, fresh, comment = self.ours[id_], self.fresh.get(id_), self.wrote[id_][9:]
        name = _written(fresh or block).name if block.key == CHECK else " ".join(block.path)
        if not fresh and block.path[0] != "columns" and block.key != CHECK:
            return  # a person's checks may need this filter or variable
        if fresh and not self._moves(id_):
            self.editor.replace(block, fresh, comment)
        else:
            column = block.parent
            self.editor.remove(block, comment)
            if not fresh and block.key == "data_type" and column:
                self.changes.vanished += [column.key] * (not self._has(column.key))
            del self.ours[id_], self.wrote[id_]
        if fresh:
            self.ours[id_] = self.ours.get(id_) or self.editor.insert(fresh, None)
            self.wrote[id_] = _stamp(fresh)
        if id_ == SCHEMA:
            self.changes.vanished += [c for c in self._schema_columns() if not self._has(c)]
        (self.changes.refitted if fresh else self.changes.removed).append(name)

    def _schema_columns(self) -> Iterator[str]:
        return (name for written in self.old.checks() if written.kind == "schema" for name in written.columns)

    def _has(self, name: str) -> bool:
        return any(
            column.name.casefold() == name.casefold() for column in self.suite.plan.scope.table.columns
        )

    def _theirs(self) -> list[Written]:
        ours, table = set(self.ours.values()), self.suite.plan.scope.table.name.casefold()
        found = (_written(block) for block in self.root.walk() if block.key == CHECK and block not in ours)
        return [one for one in found if not one.dataset or table_in(one.dataset).casefold() == table]

    def _add(self) -> None:
        periodic, trials = bool(self.suite.plan.calendar), self.suite.calibration.trials
        taken = {subject for written in self._theirs() for subject in subjects(written, periodic)}
        # Another check against the same thing stands already, or was deleted.
        guarded = {trials[id_].check.guards for id_ in self.wrote.keys() - self.fresh if id_ in trials} - {
            "",
            "a key",
        }
        settled = {id_.partition("__")[0] for id_ in self.wrote} if self.same_settings else set()
        checks = {check.id: check for check in self.suite.checks}
        previous: dict[tuple[str, ...], Block] = {}
        for id_, fresh in self.fresh.items():
            check = checks.get(id_)
            if id_ in self.wrote:
                if id_ not in self.ours:
                    self._leave(id_, check)
            elif fresh.key != CHECK:
                if not any(block.path == fresh.path for block in self._beside(fresh)):
                    self._insert(
                        id_,
                        previous.get(fresh.path[:-1]),
                        f"the type of {fresh.path[1]}" if fresh.key == "data_type" else "",
                    )
            elif check and check.origin is Origin.PERSON:
                self._insert(id_, previous.get(fresh.path[:-1]), check.name)
            # Extras come and go with the room that others leave, which is no reason to change a file.
            elif not (
                check and (check.guards in guarded or (check.extra and id_.partition("__")[0] in settled))
            ) and taken.isdisjoint(subjects(_written(fresh), periodic)):
                self._insert(id_, previous.get(fresh.path[:-1]), _written(fresh).name)
            if id_ in self.ours:
                previous[fresh.path[:-1]] = self.ours[id_]

    def _leave(self, id_: str, check: Check | None) -> None:
        """What a person edited or deleted stays so, even where that goes against what is asked now."""
        if check and check.origin is Origin.PERSON:
            self.changes.warnings.append(
                f"You edited or deleted the check “{check.name}”, so it is left as it is. "
                "To get it back, delete its entry in the `#: wrote` lines."
            )
        elif id_ == "file/filter" and self._differs_from_fresh(id_):
            self.changes.warnings.append(
                "You edited the filter, so it is left as it is, but the checks are now fitted on other rows. "
                f"Make it agree with: {self.fresh[id_].value}"
            )

    def _differs_from_fresh(self, id_: str) -> bool:
        return id_ not in self.fresh or _digest(self.fresh[id_]) != self.wrote[id_][:8]

    def _beside(self, fresh: Block) -> list[Block]:
        found: Block | None = self.root
        for key in fresh.path[:-1]:
            found = found and found.child(key)
        # A column that stands on one line cannot take a type.
        return [fresh] if found and found.children is None else (found.children or []) if found else []

    def _insert(self, id_: str, after: Block | None, name: str) -> None:
        fresh = self.fresh[id_]
        renamed = self.home if fresh.key == CHECK and self.same_settings else None
        self.ours[id_], self.wrote[id_] = self.editor.insert(fresh, after, renamed), _stamp(fresh)
        self.changes.added += [name] * bool(name)

    def _point_out(self) -> None:
        plan, theirs = self.suite.plan, self._theirs()
        self.changes.yours += len(theirs)
        if theirs and self.old.state and self.old.state.period != self.state.period:
            self.changes.warnings.append(
                "The periods have changed. Look over your own checks, which were written for the old ones."
            )
        for written in theirs:
            if self.suite.personal.intersection(written.columns) and written.rules.keys() & {
                "valid values",
                "valid min",
                "valid max",
            }:
                self.changes.warnings.append(f"Your check “{written.title}” has values of a personal column.")
            if gone := [
                n for n in columns_read(written, plan.scope.table, plan.dialect.name) if not self._has(n)
            ]:
                self.changes.broken.append(f"“{written.title}” reads {', '.join(gone)}, which is gone")
        columns = self.root.child("columns")
        for column in list(columns.children or ()) if columns else ():
            if column.key in self.changes.vanished and [child.key for child in column.children or ()] == [
                "name"
            ]:
                self.editor.remove(column)

    def _renew_header(self) -> None:
        header = [line for line in next(self.fresh_root.walk()).lead if is_comment(line)]
        known = self.wrote.get(HEADER) or comment_digest(header)
        if any(
            swap_comment(block, known, self.editor.moved(header, 0)) for block in self.root.children or ()
        ):
            self.wrote[HEADER] = comment_digest(header)


def _pieces(root: Block, suite: Suite) -> dict[str, Block]:
    """A fresh file's leaves by id."""
    ids, pieces = {check.name: check.id for check in suite.checks}, {}
    for block in root.walk():
        if block.key == CHECK:
            written = _written(block)
            pieces[SCHEMA if written.kind == "schema" and not written.sql else ids[written.name]] = block
        elif block.key == "data_type":
            name = block.path[1]
            pieces[f"{name if re.fullmatch('[a-z][a-z0-9_]*', name) else digest(name)}__type"] = block
        elif block.children is None and block.key not in ("", "name"):
            pieces[f"file/{block.key.split()[0].lower()}"] = block
    return pieces


def _written(block: Block) -> Written:
    if section := SECTION.fullmatch(block.path[0]):
        return Written.in_sodacl(block.value, section[1], section[2])
    # A column's checks inherit its keys.
    column = block.parent.parent if block.parent and block.path[0] == "columns" else None
    keys = {key.key: key.value for key in column.children or ()} if column else None
    return Written.in_contract(block.value, "", keys)


def _digest(block: Block) -> str:
    """Of what a piece says, whatever its layout. A comment or an anchor inside it is an edit too."""
    content = json.dumps(block.value, ensure_ascii=False)
    comments = sum("".join(block.lines).count(mark) - (content + block.key).count(mark) for mark in "#&")
    place = block.path[1] if block.path[0] == "columns" and len(block.path) > 1 else ""
    return digest(json.dumps([place, block.key, content, comments]))


def _stamp(block: Block) -> str:
    evidence = comment_digest(block.lead) if block.key == CHECK else ""
    return f"{_digest(block)}-{evidence}".rstrip("-")


def _with_state(text: str, state: State, wrote: dict[str, str], newline: str) -> str:
    lines = state.model_copy(update={"wrote": {id_: stamp for id_, stamp in wrote.items() if stamp}}).lines()
    gap = "" if text.endswith(newline * 2) else newline
    return text + gap + "".join(line + newline for line in lines)
