"""The `#:` comments by which sodagen knows its own entries in an export. docs/dbt.md describes them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

import yaml

from sodagen.checks.check import Band, Check
from sodagen.errors import InputError
from sodagen.formats import notation
from sodagen.formats.blocks import indent_of, is_comment
from sodagen.formats.editing import comment_digest
from sodagen.formats.exports.document import Document, Place
from sodagen.formats.soda_text import comment
from sodagen.formats.state import State, digest
from sodagen.table import Table

NOTED = re.compile(
    r"(?P<head> *- .*?) +#: (?P<key>\w+)\.(?P<id>\w+)"
    r"(?: (?P<stamp>\w+)(?:-(?P<comment>\w+))?(?: (?P<check>.*?))?)?\s*"
)
CHECK = re.compile(r"(?:warn=([-\d.]*)~([-\d.]*) )?(?:fail=([-\d.]*)~([-\d.]*) )?(.+)")
STATE = re.compile(r" *#:(\w+): (.*?)\s*")


@dataclass(frozen=True)
class Item:
    """What sodagen writes as one: an entry of a list, or one for each severity."""

    id: str
    name: str
    place: Place
    lines: tuple[str, ...]
    evidence: str = ""
    check: str = ""  # its limits and metric, for the note

    @property
    def stamp(self) -> str:
        return _stamp(self.lines, self.check)

    def noted(self, key: str) -> Iterator[str]:
        yield from (above := list(comment(self.evidence)))
        first, *rest = self.lines
        stamps = f"{self.stamp}-{comment_digest(above)}".rstrip("-")
        yield f"{first}  #: {key}.{self.id} {stamps} {self.check}".rstrip()
        yield from (f"{line}  #: {key}.{self.id}" if line.startswith("- ") else line for line in rest)


def key_for(name: str) -> str:
    """It also names anchors, which must be ASCII."""
    plain = re.sub(r"[^a-z0-9_]+", "_", name.lower()).strip("_")
    return plain if plain == name.lower() else f"{plain or 'table'}_{digest(name, 4)}"


def check_note(check: Check, table: Table) -> str:
    bands = check.limits.by_level.items()
    limits = (f"{level}={'~'.join(end or '' for end in band.printed_ends)} " for level, band in bands)
    return "".join(limits) + notation.write(check.metric, table)


@dataclass(frozen=True)
class ExistingItem:
    """An item, as the file has it now."""

    id: str
    start: int
    numbers: tuple[int, ...]  # of its lines, with those of its evidence
    indent: int
    lines: tuple[str, ...]  # without their notes
    stamp: str
    check: str

    @property
    def is_untouched(self) -> bool:
        return self.stamp == _stamp(self.lines, self.check)

    @property
    def description(self) -> str:
        values = (event.value for event in _events(self.lines) if isinstance(event, yaml.ScalarEvent))
        return next((value for key, value in pairwise(values) if key == "description"), self.id)

    def as_check(self, table: Table, name: str) -> Check | None:
        if not (found := CHECK.fullmatch(self.check)) or not (metric := notation.read(found[5], table)):
            return None
        warn, fail = (
            Band(*(float(end) if end else None for end in ends)) if any(ends) else None
            for ends in (found.group(1, 2), found.group(3, 4))
        )
        return Check(id=self.id, metric=metric, name=name, warn=warn, fail=fail)


def key_within(document: Document, place: Place) -> str | None:
    """That of the notes there, which a table keeps when it is renamed."""
    found = document.holder(place)
    notes = (NOTED.fullmatch(document.lines[n]) for n in (found[0].lines if found and not found[1] else ()))
    return next((note["key"] for note in notes if note), None)


def items_in(document: Document, key: str) -> dict[str, ExistingItem]:
    """By id. A copy of an item counts as a part of it, and so as an edit."""
    notes: dict[str, list[tuple[int, re.Match[str]]]] = {}
    for number, line in enumerate(document.lines):
        if "#:" in line and (note := NOTED.fullmatch(line)) and note["key"] == key:
            notes.setdefault(note["id"], []).append((number, note))
    return {id_: _existing(document, id_, own) for id_, own in notes.items()}


def _existing(document: Document, id_: str, notes: Sequence[tuple[int, re.Match[str]]]) -> ExistingItem:
    start, first = notes[0]
    count = int(own[5:]) if (own := first["comment"] or "")[5:].isdigit() else 0
    above = list(takewhile(lambda n: is_comment(document.lines[n]), reversed(range(start))))
    ours = (n for n in above if comment_digest(document.lines[n : n + count]) == own)
    numbers, lines = next((list(range(n, n + count)) for n in ours), []), list[str]()
    for number, note in notes:
        end = document.end_of(number, indent := indent_of(note["head"]))
        numbers += range(number, end)
        lines += [line[indent:].rstrip("\r\n") for line in (note["head"], *document.lines[number + 1 : end])]
    indent = indent_of(first["head"])
    return ExistingItem(
        id_, start, tuple(numbers), indent, tuple(lines), first["stamp"] or "", first["check"] or ""
    )


def _events(lines: Sequence[str]) -> list[yaml.Event]:
    """Not values, as an alias stands for text outside the item."""
    try:
        return list(yaml.parse("\n".join(lines), yaml.CBaseLoader))
    except yaml.YAMLError:
        return []


def _stamp(lines: Sequence[str], check: str) -> str:
    """Of what it says, whatever its layout. A comment inside it is an edit too."""
    said = [
        (type(one).__name__, getattr(one, "anchor", ""), getattr(one, "value", "")) for one in _events(lines)
    ]
    return digest(repr((said, "".join(lines).count("#"), check)))


def state_lines(document: Document) -> dict[str, dict[int, str]]:
    """For each table of the file, by line number."""
    found: dict[str, dict[int, str]] = {}
    for number, line in enumerate(document.lines):
        if own := STATE.fullmatch(line):
            found.setdefault(own[1], {})[number] = own[2]
    return found


def state_in(document: Document, key: str) -> State | None:
    lines = state_lines(document).get(key, {}).values()
    if not (state := State.read("\n".join(f"#: {line}" for line in lines), document.name)) and lines:
        raise InputError(f"The `#:{key}:` lines in {document.name} are damaged. Restore them from git.")
    return state
