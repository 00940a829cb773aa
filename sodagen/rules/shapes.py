"""Learning the shape of a code, such as two capitals, a dash and five digits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from sodagen import tuning
from sodagen.profiling.profile import ColumnProfile

CLASSES = {"A": "A-Z", "a": "a-z", "9": "0-9", "Я": "А-ЯЁ", "я": "а-яё"}
WORDS = {
    "A": "upper-case letters",
    "a": "lower-case letters",
    "9": "digits",
    "Я": "upper-case Cyrillic letters",
    "я": "lower-case Cyrillic letters",
}
MARKS = "_.,:/#*+@=() -"  # the dash last, where a class takes it literally
COMMON_SHAPE = 0.005  # of the rows. A shape with more is always allowed


@dataclass(frozen=True)
class Shape:
    pattern: str
    described: str


def learn_shape(column: ColumnProfile) -> Shape | None:
    masks = _usual_masks(column)
    if not masks or any(set(mask) - set(MARKS) - set(CLASSES) for mask in masks):
        return None
    lengths, symbols = sorted({len(mask) for mask in masks}), set("".join(masks))
    layouts = {tuple(symbol for symbol, _ in groupby(mask)) for mask in masks}
    words = "9" not in symbols and (len(lengths) > 2 or bool(symbols & {"a", "я"} and symbols & {"A", "Я"}))
    if words or lengths[-1] > tuning.LONGEST_CODE or (" " in symbols and len(layouts) > 1):
        return None
    # Running numbers gain digits.
    growing = column.meaning.unique and symbols >= {"9"} and lengths[-1] < 20
    if len(layouts) == 1 and len(layout := layouts.pop()) <= tuning.MOST_PIECES:
        runs = zip(*([len(list(run)) for _, run in groupby(mask)] for mask in masks), strict=True)
        pieces = [
            _class_of(symbol) + _repeat(counts, growing and symbol == "9" and place == len(layout) - 1)
            for place, (symbol, counts) in enumerate(zip(layout, runs, strict=True))
        ]
        return Shape(
            f"^{''.join(pieces)}$",
            f"mostly like {masks[0]}" if len(lengths) > 1 or growing else f"like {masks[0]}",
        )
    kinds = ", ".join(WORDS[symbol] for symbol in CLASSES if symbol in symbols)
    size = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else str(lengths[0])
    size = f"{lengths[0]} or more" if growing else size
    return Shape(f"^{_class_of(*symbols)}{_repeat(lengths, growing)}$", f"{size} characters: {kinds}")


def _usual_masks(column: ColumnProfile) -> list[str]:
    """The fewest lengths and kinds of character that cover nearly all rows, as masks such as AA-99999."""
    step = 1 + len(column.values) // tuning.MINED_ROWS
    rows = (
        pl.DataFrame({"mask": column.values, "window": column.layout.window}).gather_every(step).drop_nulls()
    )
    mask = pl.col("mask").str.head(tuning.LONGEST_CODE + 1)
    for symbol, members in CLASSES.items():
        mask = mask.str.replace_all(f"[{members}]", symbol)
    values = rows.group_by("mask", "window").len().with_columns(mask)
    counted = values.group_by("mask").agg(pl.col("len").sum(), pl.col("window").unique())
    if len(counted) > 5000:
        return []
    kinds: dict[tuple[int, frozenset[str]], list[tuple[str, int, list[int]]]] = {}
    for found in counted.sort("len", "mask", descending=True).rows():
        kinds.setdefault((len(found[0]), frozenset(found[0])), []).append(found)
    needed = min(2, rows["window"].n_unique())
    usual = [kind for kind in kinds.values() if len({w for _, _, windows in kind for w in windows}) >= needed]
    usual.sort(key=lambda kind: -sum(count for _, count, _ in kind))
    total, covered = sum(count for kind in usual for _, count, _ in kind), 0
    masks: list[str] = []
    for kind in usual:
        size = sum(count for _, count, _ in kind)
        if covered < tuning.SHAPE_COVERS * total or size > COMMON_SHAPE * total:
            masks += [mask for mask, _, windows in kind if len(windows) >= needed] or [kind[0][0]]
            covered += size
    return masks if total > tuning.FORMAT_SHARE * len(rows) else []


def _class_of(*symbols: str) -> str:
    members = "".join(CLASSES.get(symbol, symbol) for symbol in (*CLASSES, *MARKS) if symbol in symbols)
    return members if re.fullmatch("[_,:/@= -]", members) else f"[{members}]"


def _repeat(counts: Sequence[int], growing: bool) -> str:
    low, high = min(counts), max(counts)
    if growing:
        return f"{{{low},}}"
    if low < high:
        return f"{{{low},{high}}}"
    return f"{{{low}}}" if low > 1 else ""
