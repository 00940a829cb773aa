"""What regenerating does to a file."""

import shlex
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

MOST_LISTED = 20
ANCHORED = "Its anchor has moved to today's level"  # the reason for a change that is only routine


def accept_command(
    file: str | Path, period: date | None, ids: Sequence[str] = (), table: str | None = None
) -> str:
    options = [("--date", period), *(("--check", id_) for id_ in ids), ("--table", table)]
    words = (str(word) for option in options if option[1] for word in option)
    return shlex.join(["sodagen", "accept", str(file), *words])


@dataclass(frozen=True)
class Held:
    """A check that is alarming, which only a person may loosen."""

    id: str
    name: str
    cause: str
    refit: str  # what a refit would do to it
    command: str

    def __str__(self) -> str:
        return f"Held: {self.name}. {self.cause}. A refit would {self.refit}."


@dataclass
class Changes:
    """Checks by name. It is true if the file is out of date, or has a check that is held."""

    added: list[str] = field(default_factory=list)
    refitted: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    anchored: list[str] = field(default_factory=list)  # time alone moves anchors, so no file is out of date
    reasons: dict[str, str] = field(default_factory=dict)  # for each that is refitted or removed
    held: list[Held] = field(default_factory=list)
    broken: list[str] = field(
        default_factory=list
    )  # what would stop Soda, such as a check on a column that is gone
    yours: int = 0
    vanished: list[str] = field(default_factory=list)  # columns
    warnings: list[str] = field(default_factory=list)  # about what a person wrote
    is_converted: bool = False  # from an older format

    @property
    def has_edits(self) -> bool:
        return bool(self.added or self.refitted or self.removed or self.is_converted)

    def __bool__(self) -> bool:
        return bool(self.has_edits or self.held or self.broken)

    def __str__(self) -> str:
        counts: dict[str, Sized] = {
            "added": self.added,
            "refitted": self.refitted,
            "removed": self.removed,
            "anchored anew": self.anchored,
            "held": self.held,
        }
        parts = [f"{len(names):,} {verb}" for verb, names in counts.items() if names]
        done = (
            ", ".join(["converted, with a lock file", *parts] if self.is_converted else parts) or "up to date"
        )
        return f"{done}; {self.yours:,} of yours kept" if self.yours else done

    def remarks(self) -> Iterator[str]:
        for verb, names in (("Added", self.added), ("Refitted", self.refitted), ("Removed", self.removed)):
            listed = names if verb == "Removed" else names[:MOST_LISTED]
            yield from (f"{verb}: {name}. {self.reasons.get(name, '')}".rstrip(". ") + "." for name in listed)
            if len(names) > len(listed):
                yield f"{verb}: {len(names) - len(listed):,} more."
        if self.vanished:
            yield f"The table no longer has: {', '.join(dict.fromkeys(self.vanished))}."
        yield from (f"{what}, or Soda will stop at it." for what in self.broken)
        yield from self.warnings
        for command in dict.fromkeys(held.command for held in self.held):
            yield from (str(held) for held in self.held if held.command == command)
            yield f"  If that was fine: {command}"
