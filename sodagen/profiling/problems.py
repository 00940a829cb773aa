"""What is already wrong with the data, in words that show no personal value."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date

import polars as pl

from sodagen.checks.base import Value
from sodagen.checks.check import Proposal
from sodagen.common.rounding import readable
from sodagen.common.text import first_few
from sodagen.profiling.meaning import sentinels_in
from sodagen.profiling.profile import ColumnProfile, Profile, Role

MOST_SHOWN = 4


def find_problems(profile: Profile, checks: Sequence[Proposal], incidents: Collection[date]) -> list[str]:
    ordinary = ~profile.layout.period.is_in(list(incidents))
    total = int(ordinary.sum())
    tolerant = {(check.columns[0], check.topic) for check in checks if check.tolerant and check.columns}
    found = []
    for column in profile.checked:
        broken = (suspect for topic, *suspect in _exceptions(column) if (column.name, topic) in tolerant)
        for what, offends in (*_junk(column), *broken):
            assert isinstance(offends, pl.Series)
            if rows := int((offends & ordinary).sum()):
                found.append(
                    f"{column.name}: {what} in {rows:,} of {total:,} sampled rows "
                    f"({readable(100 * rows / total)}%)"
                )
    return found


def broken_claims(claims: Iterable[tuple[Proposal, Sequence[tuple[int, float, int]]]]) -> Iterator[str]:
    """Each named check comes with its periods' offending rows and sizes."""
    for check, points in claims:
        if rows := round(sum(value for _, value, _ in points)):
            total = sum(size for *_, size in points)
            source = "its description" if check.what else "its meaning"
            demand = f"“{check.name}”, which {source} demands"
            yield f"{check.columns[0]}: {rows:,} of {total:,} rows break {demand}"


def _junk(column: ColumnProfile) -> Iterator[tuple[str, pl.Series]]:
    """What is a problem, whatever the checks say."""
    stored, values, junk = column.stored, column.values, column.meaning.junk
    sentinels = sentinels_in(values) if column.role is Role.MEASURE else ()
    for stand_ins, among in ((column.stand_ins, stored), (sentinels, values)):
        if stand_ins:
            yield (
                f"{_listed(stand_ins)} instead of NULL",
                among.cast(pl.Series(stand_ins).dtype).is_in(list(stand_ins)),
            )
    if stored.dtype.is_float():
        yield "NaN or infinite", ~stored.is_finite()
    if column.misplaced is not None:
        yield "values that look personal", column.misplaced
    if junk:
        yield "misspelt" if column.personal else f"misspelt {_listed(junk)}", values.is_in(list(junk))


def _exceptions(column: ColumnProfile) -> Iterator[tuple[str, str, pl.Series]]:
    """What is a problem if the check on that topic turned out to be an invariant with exceptions."""
    stored, values, format_ = column.stored, column.values, column.meaning.format
    yield "filled", "missing", stored.is_null()
    if format_:
        yield (
            "format",
            f"not {format_.en}",
            ~(stored.str.contains(format_.pattern) | stored.is_in(list(column.stand_ins))),
        )
    if column.meaning.unique:
        yield "unique", "a repeat of another row's value", ~values.is_first_distinct() & values.is_not_null()
    if column.is_text:
        yield "padding", "spaces at either end", values != values.str.strip_chars(" ")
    if column.is_number:
        yield "floor", "negative", values < 0


def _listed(values: tuple[Value, ...]) -> str:
    shown = [repr(value[:40]) if isinstance(value, str) else f"{value:g}" for value in values]
    return first_few(shown, MOST_SHOWN)
