"""What the form lists: the checks that the file will hold, and the deleted ones that it could take back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sodagen.checks.check import Check, Origin
from sodagen.formats.file import SCHEMA_ID
from sodagen.formats.parsed import ParsedCheck
from sodagen.formats.soda_text import SCHEMA_NAME
from sodagen.generating.generated import Generated

DELETED = "Deleted from the file; tick it to have it back."
WHOLE_TABLE, RULES = "Whole table", "Your rules"
# The command line's words, and the form's.
WORDS = {
    r"Give another -o, or --force to replace it": "Type another name under File",
    r"; --force would replace it": ". Type another name under File",
    r"Give -o the name of a file": "Type the name of a file under File",
    r"`sodagen suite`": "SodaCL",
    r"--date-column": "a Date column",
    r"--rule\b": "a line under Rules",
    r"(?<![\w/.-])--([a-z][a-z-]+)": lambda found: f"sodagen.ui({found[1].replace('-', '_')}=…)",
}


@dataclass(frozen=True)
class Line:
    id: str
    name: str
    group: str
    limits: dict[str, str]
    evidence: str
    is_written: bool

    @property
    def key(self) -> tuple[str, str]:
        """With its name, as a person's check may come to have the id of one that they have deleted."""
        return self.id, self.name


def lines_of(generated: Generated) -> list[Line]:
    """By column, in the table's order, after the person's rules and the whole table's checks."""
    fitted = {check.id: check for check in generated.suite.checks}
    locks = [file.lock for file in generated.files if file.lock]
    theirs = {id_ for file in generated.files for id_ in file.entries if not file.is_untouched(id_)}
    known = {id_ for lock in locks for id_ in (*lock.checks, *lock.frame)}
    written = {check.id: check for check in generated.written}
    lines = []
    if SCHEMA_ID in known - written.keys():
        lines.append(Line(SCHEMA_ID, SCHEMA_NAME, WHOLE_TABLE, {}, DELETED, False))
    for id_ in dict.fromkeys((*written, *(one for one in fitted if one in known))):
        own, fresh = written.get(id_), fitted.get(id_)
        columns = fresh.columns if fresh else () if id_ == SCHEMA_ID else written[id_].columns
        group = RULES if fresh and fresh.origin is Origin.PERSON else next(iter(columns), WHOLE_TABLE)
        note = (
            "Edited or written by a person, and kept as it is." if id_ in theirs else "" if own else DELETED
        )
        limits = _limits(own or fitted[id_], fresh.metric.unit if fresh and id_ not in theirs else "")
        evidence = f"{note} {fresh.evidence if fresh else ''}".strip()
        lines.append(Line(id_, own.title if own else fitted[id_].name, group, limits, evidence, bool(own)))
    columns = tuple(column.name for column in generated.suite.plan.scope.table.readable)
    order = {name: place for place, name in enumerate((RULES, WHOLE_TABLE, *columns))}
    return sorted(lines, key=lambda line: (order.get(line.group, len(order)), line.group))


def is_same_list(shown: Sequence[Line], now: Sequence[Line]) -> bool:
    """But for the rules, which the person has typed and so has seen."""
    one, other = ({line.key: line.limits for line in lines if line.group != RULES} for lines in (shown, now))
    return one == other


def _limits(check: ParsedCheck | Check, unit: str) -> dict[str, str]:
    bands = {
        level: check.band(level) if isinstance(check, ParsedCheck) else getattr(check, level)
        for level in ("warn", "fail")
    }
    return {level: band.outside(unit) for level, band in bands.items() if band}


def in_form_words(message: str) -> str:
    """A command that it gives to be run stays as it is."""
    text, start, command = message.partition("sodagen accept ")
    for pattern, words in WORDS.items():
        text = re.sub(pattern, words, text)  # type: ignore[call-overload]
    return text + start + command
