"""Puts merged checks into a file of any format, and keeps its lock in step."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from sodagen.checks.check import Check, Limits
from sodagen.checks.custom_sql import CustomSql
from sodagen.errors import InputError
from sodagen.formats.document import Document
from sodagen.formats.file import SCHEMA_ID, ChecksFile, Inexpressible, Item, type_id
from sodagen.formats.lock import Lock, Locked
from sodagen.formats.metric_data import as_data
from sodagen.formats.soda_file import VARIABLES
from sodagen.formats.soda_text import Context
from sodagen.formats.yaml_lines import comment
from sodagen.table import Table

File = TypeVar("File", bound=ChecksFile)
KEPT_AS_THEY_ARE = ("evidence", "columns", "topic", "family", "origin", "catches")


def as_written(file: ChecksFile, table: Table, ids: Collection[str] | None = None) -> dict[str, Check]:
    """By id, each check that sodagen has written, or those of `ids`, as the lock has it."""
    found = {}
    for id_, locked in file.lock.checks.items() if file.lock else ():
        if locked.status != "yours" and (ids is None or id_ in ids):
            metric = file.metric_of(id_, table) if file.measures_as_written(id_) else None
            fields = {key: getattr(locked, key) for key in ("name", "warn", "fail", *KEPT_AS_THEY_ARE)}
            found[id_] = Check(id=id_, metric=metric or CustomSql(""), **fields)
    return found


def as_it_stands(file: ChecksFile, base: Mapping[str, Check]) -> dict[str, Check]:
    """By id, each check of the file. One that cannot be printed anew counts as SQL of a person's."""
    found = {}
    for id_, entry in file.entries.items():
        check = base.get(id_) or Check(id=id_, metric=CustomSql(""))
        is_known = file.can_be_printed(id_) and check.metric != CustomSql("")
        check = replace(check, name=entry.name, metric=check.metric if is_known else CustomSql(entry.digest))
        found[id_] = check.with_limits(entry.limits or Limits())
    return found


@dataclass
class Rewriting(Generic[File]):
    """Changes to one file, which are made together."""

    file: File
    context: Context

    def __post_init__(self) -> None:
        self.edit = self.file.document.for_editing()
        self._lock = self.file.lock or Lock()
        self._checks, self._frame = dict(self._lock.checks), dict(self._lock.frame)
        self._new: list[Item] = []
        self._written: dict[str, Check] = {}
        self._our_frame = {id_ for id_ in self._frame if self.file.owns(id_)}

    def outdated(self, checks: Iterable[Check], frame: Iterable[Item]) -> set[str]:
        """The ids of those that would measure in other words if they were printed now."""
        file, trial = self.file, self.file.document.for_editing()
        items = [item for item in frame if file.owns(item.id)]
        for check in checks:
            with suppress(Inexpressible):
                items.append(file.item(check, self.context))
        if not items:
            return set()
        for item in items:
            file.replace(trial, item)
        later = file.changed(trial.text(), file.lock)
        before, after = (one.entries | one.frame for one in (file, later))
        return {
            item.id
            for item in items
            if item.id not in after or before[item.id].digest != after[item.id].digest
        }

    def put(self, check: Check) -> None:
        item, entry = self.file.item(check, self.context), self.file.entries.get(check.id)
        if entry and entry.place == item.place:
            if item.sql and not entry.sql:  # it must come after the new variables that it refers to
                self._new.append(Item(item.id, VARIABLES, item.sql))
                item = replace(item, sql=())
            self.file.replace(self.edit, item)
        else:
            self.file.remove(self.edit, [check.id] if entry else [])
            self._new.append(item)
        self._written[check.id] = check

    def change(self, old: Check, new: Check) -> None:
        """It is printed anew only if that changes nothing else, as it would with other periods."""
        file = self.file
        if file.can_be_printed(old.id) and not self._lock.is_from_notes and not self.outdated([old], []):
            self.put(new)
            return
        file.amend(self.edit, old, new, self.context)
        if file.measures_as_written(old.id):
            self._written[old.id] = replace(new, evidence=old.evidence)

    def set_types(self, types: Mapping[str, str], gone: Collection[str]) -> None:
        self.file.set_types(self.edit, types, gone, self.context)
        for name in gone:
            self._frame.pop(type_id(name), None)

    def put_frame(self, item: Item) -> None:
        entry = self.file.frame.get(item.id)
        if entry and (item.id != SCHEMA_ID or entry.place == item.place):
            self.file.replace(self.edit, item)
        else:
            self.file.remove(self.edit, [item.id] if entry else [])
            self._new.append(item)
        self._our_frame.add(item.id)

    def remove(self, ids: Collection[str], deleted: Collection[str] = ()) -> None:
        """A later fit may write them again, unless they count as `deleted` by a person."""
        self.file.remove(self.edit, ids)
        for id_ in set(ids).difference(deleted):
            self._checks.pop(id_, None)
            self._frame.pop(id_, None)

    def put_header(self, sentences: Sequence[str]) -> None:
        lines = [line for sentence in sentences for line in comment(sentence)]
        if old := self.file.document.find_comment(" ".join(self._lock.header)):
            self.edit.remove(old)
            self.edit.insert(old.start, lines)
        elif not self._lock.header:
            self.file.add_header(self.edit, lines)
        self._lock = self._lock.changed(header=[line.removeprefix("#").strip() for line in lines])

    def text(self) -> str:
        self.file.add(self.edit, self._new)
        self._new = []
        return self.edit.text()

    def finished(self, facts: Lock | None = None) -> File:
        """The lock takes its other fields from `facts`. A file that has no lock gets one only with those."""
        checks = self._checks | {id_: self._locked(check) for id_, check in self._written.items()}
        lock = (facts or self._lock).changed(checks=checks, header=self._lock.header, frame=self._frame)
        later = self.file.changed(self.text(), lock if facts or self.file.lock else None).tidied()
        self._verify(later.document, later.entries.keys())
        if not later.lock:
            return later
        for id_, locked in checks.items():
            if id_ not in later.entries:
                checks[id_] = locked if locked.status == "yours" else locked.reduced("deleted")
            elif id_ in self._written or self.file.measures_as_written(id_):
                checks[id_] = locked.model_copy(update={"digest": later.entries[id_].digest})
        frame = self._frame | {id_: later.frame[id_].digest for id_ in self._our_frame & later.frame.keys()}
        return later.changed(later.text, lock.changed(checks=checks, frame=frame))

    def _locked(self, check: Check) -> Locked:
        """Where a person has changed a field, the lock keeps what they changed it from."""
        old, entry = self._lock.checks.get(check.id, Locked()), self.file.entries.get(check.id)
        limits = old.limits if entry and entry.limits != old.limits else check.limits
        is_known = not check.metric.base.is_opaque
        return Locked(
            name=old.name if entry and entry.name != old.name else check.name,
            warn=limits.warn,
            fail=limits.fail,
            metric=as_data(check.metric, self.context.scope.table) if is_known else None,
            **{key: getattr(check, key) for key in KEPT_AS_THEY_ARE},
            accepted=old.accepted,
            formerly=old.formerly,
        )

    def _verify(self, later: Document, ids: Collection[str]) -> None:
        """YAML has many layouts, and none that we have not foreseen may cost a person their file."""
        if not (all(id_ in ids for id_ in self._written) and self.edit.is_kept_in(later)):
            raise InputError(
                f"{self.file.name} is left as it is, as its layout cannot be merged. "
                "Indent it in the usual way."
            )
