"""What regenerating does to a file."""

from collections.abc import Iterator
from dataclasses import dataclass, field

MOST_LISTED = 20


@dataclass
class Changes:
    """Checks by name. It is true if the file is out of date."""

    added: list[str] = field(default_factory=list)
    refitted: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)  # a person's, on a column that is gone
    yours: int = 0
    vanished: list[str] = field(default_factory=list)  # columns
    warnings: list[str] = field(default_factory=list)  # about what a person wrote

    def __bool__(self) -> bool:
        return bool(self.added or self.refitted or self.removed or self.broken)

    def __str__(self) -> str:
        counts = {"added": self.added, "refitted": self.refitted, "removed": self.removed}
        done = ", ".join(f"{len(names):,} {verb}" for verb, names in counts.items() if names) or "up to date"
        return f"{done}; {self.yours:,} of yours kept" if self.yours else done

    def remarks(self) -> Iterator[str]:
        for verb, names in (("Added", self.added), ("Refitted", self.refitted), ("Removed", self.removed)):
            yield from (f"{verb}: {name}" for name in names[:MOST_LISTED])
            if len(names) > MOST_LISTED:
                yield f"{verb}: {len(names) - MOST_LISTED:,} more"
        if self.vanished:
            yield f"The table no longer has: {', '.join(dict.fromkeys(self.vanished))}."
        yield from (f"Your check {what}. Soda will stop at it, so edit or delete it." for what in self.broken)
        yield from self.warnings
