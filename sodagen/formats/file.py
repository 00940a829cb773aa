"""A file with one table's checks, perhaps edited or wholly written by hand. Each format is a subclass."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar, Self

from sodagen.calibration.suite import Suite
from sodagen.checks.base import Metric
from sodagen.checks.check import Check, Limits
from sodagen.common.yaml_text import value_of
from sodagen.errors import InputError
from sodagen.formats.document import Document, Place, Spot, Step
from sodagen.formats.lock import Facts, Lock
from sodagen.formats.metric_data import metric_from
from sodagen.formats.soda_text import Context
from sodagen.formats.yaml_lines import WIDTH, comment
from sodagen.table import Table

SCHEMA_ID = "schema"
NUMBER = re.compile(r"-?\d+\.\d*(e[-+]?\d+)?")
PATTERN = re.compile("regex|pattern")  # in a key
WORD = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|\w+|\S""")


class Inexpressible(Exception):
    """It says why the format has no words for a check."""


@dataclass(frozen=True)
class Item:
    """What sodagen prints as one: a check, or a part of the frame around the checks, such as their filter."""

    id: str
    place: Place
    lines: Sequence[str]
    evidence: str = ""
    column: str = ""  # that it is about
    sql: Sequence[str] = ()  # the variable that holds its SQL
    is_needed: bool = False  # other items refer to it, so it comes back if it is deleted

    def with_evidence(self, margin: int) -> list[str]:
        """At the end of a block's first line, or of the last line in braces, if there is room."""
        lines = list(self.lines or [""])
        place = 0 if lines[0].endswith(":") else -1 if ": {" in lines[0] else None
        place = None if self.id == SCHEMA_ID else place  # the lock has no evidence to know it by
        if self.evidence and place is not None and margin + len(lines[place] + self.evidence) + 4 <= WIDTH:
            lines[place] += f"  # {self.evidence}"
            return lines
        return [*comment(self.evidence, margin), *self.lines]


@dataclass(frozen=True)
class FileEntry:
    """An item, as the file has it now."""

    digest: str  # of what it measures
    place: Place
    spots: Sequence[Spot]  # none if it shares its lines with others
    name: str = ""
    limits: Limits | None = None  # None unless they are plain ranges
    has_extras: bool = False  # a person has put in what printing it again would lose
    sql: Spot | None = None


def digest_of(value: Any) -> str:
    """The same however a formatter lays it out. In a listed value or a pattern, each space counts."""

    def plain(part: Any, is_exact: bool = False) -> Any:
        if isinstance(part, dict):
            return {key: plain(inner, bool(PATTERN.search(str(key)))) for key, inner in part.items()}
        if isinstance(part, list | tuple):
            return [plain(inner, is_exact=True) for inner in part]
        if isinstance(part, str):
            return float(part) if NUMBER.fullmatch(part) else part if is_exact else WORD.findall(part)
        return part

    return sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:12]


def type_id(column: str) -> str:
    """Of the part of the frame that states a column's type."""
    return f"type of {column}"


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class ChecksFile(ABC):
    title: ClassVar[str]
    version: ClassVar[int] = 3  # of the Soda that runs it, or that spells types as it does
    text: str
    name: str  # for messages
    document: Document
    lock: Lock | None
    saved: Mapping[Path, str]  # it and its lock, as they lay on disk

    # Reading

    @abstractmethod
    def changed(self, text: str, lock: Lock | None) -> Self: ...

    @property
    def facts(self) -> Facts | None:
        return self.lock

    @cached_property
    def entries(self) -> dict[str, FileEntry]:
        """By id, the checks, whoever wrote them. The schema check is part of the frame."""
        return dict(self._entries())

    @cached_property
    def frame(self) -> dict[str, FileEntry]:
        return {
            id_: FileEntry(
                digest_of(value_of(spot.node, self.name)),
                place,
                [spot],
                has_extras=self._has_marks("", [spot]),
            )
            for id_, place, spot in self._frame()
            if spot
        }

    @abstractmethod
    def _entries(self) -> Iterator[tuple[str, FileEntry]]: ...

    @abstractmethod
    def _frame(self) -> Iterator[tuple[str, Place, Spot | None]]: ...

    def _under_key(self, id_: str, *place: Step) -> tuple[str, Place, Spot | None]:
        return id_, place, self.document.spot(place)

    @abstractmethod
    def column_types(self) -> dict[str, str]:
        """For each column that the file expects, the type; empty where any will do."""

    def _has_marks(self, id_: str, spots: Sequence[Spot], marks: str = "#") -> bool:
        """Whether a person has put a comment, or another of these marks, inside."""
        locked = self.lock and self.lock.checks.get(id_)
        text = "".join(map(self.document.text_of, spots))
        text = re.sub(rf"# {re.escape(locked.evidence)}(?=\s*\n)", "", text, count=1) if locked else text
        if not any(mark in text for mark in marks):
            return False
        values = json.dumps([value_of(spot.node, self.name) for spot in spots], ensure_ascii=False)
        return any(text.count(mark) > values.count(mark) for mark in marks)

    def measures_as_written(self, id_: str) -> bool:
        locked, entry = self.lock and self.lock.checks.get(id_), self.entries.get(id_)
        return bool(locked and entry and locked.digest == entry.digest)

    def can_be_printed(self, id_: str) -> bool:
        """Whether printing the check anew loses nothing of a person's."""
        entry = self.entries[id_]
        return self.measures_as_written(id_) and bool(entry.spots and entry.limits and not entry.has_extras)

    def is_untouched(self, id_: str) -> bool:
        entry, locked = self.entries[id_], self.lock and self.lock.checks.get(id_)
        return bool(
            locked and self.can_be_printed(id_) and (entry.name, entry.limits) == (locked.name, locked.limits)
        )

    def owns(self, id_: str) -> bool:
        """Whether that part of the frame is as sodagen wrote it."""
        entry = self.frame.get(id_)
        return bool(entry and self.lock and self.lock.frame.get(id_) == entry.digest and not entry.has_extras)

    def metric_of(self, id_: str, table: Table) -> Metric | None:
        """None where a person has changed what it measures, or wrote it."""
        return (
            metric_from(self.lock.checks[id_].metric, table)
            if self.lock and self.measures_as_written(id_)
            else None
        )

    def evidence_above(self, id_: str) -> range:
        locked, spots = self.lock and self.lock.checks.get(id_), self.entries[id_].spots
        among = self.document.comments_above(spots[0]) if spots else range(0)
        return self.document.find_comment(locked.evidence if locked else "", among)

    def has_comment_above(self, id_: str) -> bool:
        """Besides its evidence."""
        return len(self.document.comments_above(self.entries[id_].spots[0])) > len(self.evidence_above(id_))

    # Printing

    @abstractmethod
    def item(self, check: Check, context: Context) -> Item:
        """It may raise `Inexpressible`."""

    @abstractmethod
    def frame_items(self, context: Context, facts: Facts, types: Mapping[str, str]) -> Iterator[Item]:
        """`types` has the columns that are expected now."""

    @abstractmethod
    def repeats(self, checks: Sequence[Check], others: Collection[str], context: Context) -> set[str]:
        """The ids of those checks that would say the same as one of the file's `others`."""

    def has_own_filter(self, context: Context) -> bool:
        """Whether our filter would change what a person's checks see, or theirs what ours see."""
        return False

    # Changing

    def add_surroundings(self, edit: Document, suite: Suite, now: Lock) -> dict[str, str]:
        """What is written once, and is a person's from then on. It gives marks for the lock's frame."""
        return {}

    def add(self, edit: Document, items: Sequence[Item]) -> None:
        for item in items:
            edit.add(item.place, item.with_evidence(2 * len(item.place)))

    def add_header(self, edit: Document, lines: Sequence[str]) -> None:
        edit.add((), ["", *lines], at_end=True)

    def remove_leftovers(self, edit: Document, table: Table) -> None:  # noqa: B027
        """What only a deleted check needed."""

    def remove(self, edit: Document, ids: Collection[str]) -> None:
        for id_ in ids:
            entry = self.entries.get(id_) or self.frame[id_]
            if not entry.spots:
                raise self.refusal(id_)
            edit.remove(self.evidence_above(id_) if id_ in self.entries else ())
            for spot in filter(None, (*entry.spots, entry.sql)):
                edit.replace(spot, [])

    def replace(self, edit: Document, item: Item) -> None:
        first, *rest = (self.entries.get(item.id) or self.frame[item.id]).spots
        item = item if item.id in self.entries else replace(item, evidence="")
        edit.remove(self.evidence_above(item.id) if item.id in self.entries else ())
        edit.replace(first, item.with_evidence(first.indent))
        edit.remove(number for spot in rest for number in spot.lines)

    def amend(self, edit: Document, old: Check, new: Check, context: Context) -> None:
        """Changes a check that cannot be printed anew."""
        raise self.refusal(old.id)

    def refusal(self, id_: str) -> InputError:
        entry = self.entries[id_]
        why = "has been changed by hand" if entry.spots else "shares its line with others"
        return InputError(f"“{entry.name or id_}” {why}, so sodagen cannot change it. Edit it by hand.")

    @abstractmethod
    def set_types(
        self, edit: Document, types: Mapping[str, str], gone: Collection[str], context: Context
    ) -> None:
        """Gives these columns their new types, and lets go of those that are `gone`."""

    def tidied(self) -> Self:
        """Without what taking things out has left behind."""
        return self
