"""What differs between a copy and its original, as Markdown for a pull request."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, isnan
from typing import NamedTuple

from sodagen.common.rounding import plain_number, readable
from sodagen.common.text import as_plain_text, counted
from sodagen.comparing.by_key import KeyChanges

MOST_LINES = 10  # of each table
LONGEST_VALUE = 60


class ColumnChange(NamedTuple):
    name: str
    new: str | None  # its type, if the table has it
    old: str | None


class Gap(NamedTuple):
    group: object  # a period, or a segment's value
    figure: str
    new: float
    old: float

    @property
    def percent(self) -> float:
        if self.new == self.old or (isnan(self.new) and isnan(self.old)):
            return 0
        share = (self.new - self.old) / abs(self.old) if self.old else inf
        return inf if isnan(share) else round(100 * share, 7)


@dataclass(frozen=True, repr=False)
class CopyComparison:
    """It prints as Markdown."""

    names: tuple[str, str]  # of the copy, and of the original
    columns: tuple[ColumnChange, ...]
    totals: tuple[Gap, ...]
    groups: Mapping[str, tuple[Gap, ...]]  # those that differ, by the grain or the segment
    key: tuple[str, ...]
    rows: KeyChanges
    tolerance: float  # in percent
    note: str = ""

    @property
    def differs(self) -> bool:
        """By more than the tolerance."""
        gaps = (*self.totals, *(gap for own in self.groups.values() for gap in own))
        shares = (self._percent_of_rows, *(gap.percent for gap in gaps))
        return bool(self.columns) or any(abs(share) > self.tolerance for share in shares)

    @property
    def _percent_of_rows(self) -> float:
        rows = self.rows
        moved = rows.added + rows.lost if rows.is_by_key else max(rows.added, rows.lost)
        return 100 * (moved + rows.changed + rows.unexamined) / max(1, rows.rows)

    @property
    def exit_code(self) -> int:
        return int(self.differs)

    def _lines(self) -> Iterator[str]:
        new, old = map(_code, self.names)
        within = f" beyond {plain_number(self.tolerance)}%" if self.tolerance else ""
        yield f"### {new} against {old}: {'they differ' if self.differs else 'no difference'}{within}"
        if self.columns:
            cells = (
                [_code(name), *(_code(one) if one is not None else "absent" for one in types)]
                for name, *types in self.columns
            )
            yield from _table(["Column", new, old], cells)
        shown = [self.totals[0], *(gap for gap in self.totals[1:] if gap.percent)]
        yield from _table(["Figure", new, old, "Change"], map(_cells, shown))
        if same := len(self.totals) - len(shown):
            yield f"\n{counted(same, 'further total')} {'is' if same == 1 else 'are'} the same."
        for name, gaps in self.groups.items():
            if gaps:
                worst = sorted(gaps, key=lambda gap: (-abs(gap.percent), str(gap.group), gap.figure))
                yield f"\nBy {_code(name)}, figures differ for {len({gap.group for gap in gaps}):,}:"
                cells = ([_code("NULL" if gap.group is None else gap.group), *_cells(gap)] for gap in worst)
                yield from _table([_code(name), "Figure", new, old, "Change"], cells)
        yield from self._by_key()
        if self.note:
            yield f"\n{self.note}"

    def _by_key(self) -> Iterator[str]:
        rows, key = self.rows, ", ".join(map(_code, self.key))
        share = (
            f" That is {readable(self._percent_of_rows)}% of the rows."
            if self._percent_of_rows and not rows.unexamined
            else ""
        )
        if rows.is_by_key:
            counts = f"{counted(rows.added, 'row')} added, {rows.lost:,} lost, {rows.changed:,} changed"
            yield f"\nBy the key {key}: {counts}.{share}"
        else:
            why = f"The key {key} is not unique" if key else "No key was found"
            counts = f"{rows.added:,} only in the copy, {rows.lost:,} only in the original"
            yield f"\n{why}, so whole rows were matched: {counts}.{share} `--key` names a key."
        if most := sorted(rows.columns.items(), key=lambda pair: (-pair[1], pair[0])):
            yield from _table(["Column", "Rows changed"], ([_code(name), f"{n:,}"] for name, n in most))

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_markdown_(self) -> str:
        return repr(self)


def _code(value: object) -> str:
    """In which nothing is markup, a mention or a link."""
    text = as_plain_text(str(value))[:LONGEST_VALUE].replace("`", "'").replace("\\", "/").replace("|", "\\|")
    return f"`{text.strip() or ' '}`"


def _cells(gap: Gap) -> list[str]:
    figures = [f"{one:,.2f}".removesuffix(".00") for one in (gap.new, gap.old)]
    change = "new" if gap.percent == inf else f"{'+' if gap.percent > 0 else ''}{readable(gap.percent)}%"
    word, _, column = gap.figure.partition(" ")
    return [f"{word} {_code(column)}" if column else word, *figures, change if gap.percent else ""]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    own = list(rows)
    yield ""
    yield from (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *own[:MOST_LINES]))
    if len(own) > MOST_LINES:
        yield f"\nAnd {counted(len(own) - MOST_LINES, 'further line')}."
