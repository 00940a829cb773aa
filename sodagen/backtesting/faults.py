"""Ways in which a load goes wrong. Each is one function and one line in a list."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import polars as pl


@dataclass(frozen=True)
class Load:
    rows: pl.DataFrame
    previous: pl.DataFrame  # the period before, under this one's date
    times: pl.Series  # each row's business date or time
    rng: Random
    segments: Sequence[str] = ()  # the columns by which the table breaks down
    amounts: Sequence[str] = ()

    def some(self, share: float) -> pl.Series:
        chosen = set(
            self.rng.sample(range(len(self.rows)), min(len(self.rows), max(1, round(share * len(self.rows)))))
        )
        return pl.Series([index in chosen for index in range(len(self.rows))], dtype=pl.Boolean)


def _source_lost(load: Load) -> pl.DataFrame:
    """All rows with the commonest value of some category, if that leaves any."""
    options = [c for c in load.rows if c.dtype == pl.String and 1 < c.drop_nulls().n_unique() <= 20]
    if not options:
        return load.rows
    column = load.rng.choice(options)
    return load.rows.filter(column.ne_missing(_commonest(column)))


def _member(load: Load) -> pl.Series:
    """The rows of one member, drawn as a row is, so that the large ones have their turn more often."""
    values = load.rows[load.rng.choice(load.segments)] if load.segments else load.times.clear(len(load.rows))
    filled = values.drop_nulls()
    return values.eq_missing(filled[load.rng.randrange(len(filled))]) if len(filled) else values.is_not_null()


def _amount_times(
    factor: float, chosen: Callable[[Load], pl.Series] = _member
) -> Callable[[Load], pl.DataFrame]:
    def broken(load: Load) -> pl.DataFrame:
        if not load.amounts:
            return load.rows
        old = load.rows[load.rng.choice(load.amounts)]
        new = (old.cast(pl.Float64, strict=False) * factor).cast(old.dtype, strict=False)
        return load.rows.with_columns(new.zip_with(chosen(load), old))

    return broken


LOAD_FAULTS: dict[str, Callable[[Load], pl.DataFrame]] = {
    "nothing loaded": lambda load: load.rows.clear(),
    "load cut off": lambda load: load.rows[load.times.arg_sort()].head(len(load.rows) // 3),
    "load retried": lambda load: pl.concat([load.rows, load.rows.head(len(load.rows) // 2)]),
    "old extract loaded": lambda load: load.previous if len(load.previous) else load.rows,
    "extracts overlap": lambda load: pl.concat([load.previous.tail(len(load.previous) // 3), load.rows]),
    "one source lost": _source_lost,
    "half of the rows lost": lambda load: load.rows.filter(load.some(0.5)),
    "a fifth loaded twice": lambda load: pl.concat([load.rows, load.rows.filter(load.some(0.2))]),
    "one segment value lost": lambda load: load.rows.filter(~_member(load)),
    "one segment value's amount 0": _amount_times(0),
    "one segment value's amount × 5": _amount_times(5),
    "one row's amount × 100": _amount_times(100, lambda load: load.some(0)),
}


@dataclass(frozen=True)
class ValueFault:
    suits: Callable[[pl.Series], bool]
    share: float  # of the period's rows
    change: Callable[[pl.Series], pl.Series]

    def applied(self, load: Load, name: str) -> pl.DataFrame | None:
        """None unless it changes at least half of the rows that it is meant to."""
        old, chosen = load.rows[name], load.some(self.share)
        if not old.count():
            return None
        new = self.change(old).cast(old.dtype, strict=False).zip_with(chosen, old)
        return (
            load.rows.with_columns(new.alias(name)) if 2 * new.ne_missing(old).sum() >= chosen.sum() else None
        )


def _commonest(values: pl.Series) -> object:
    return values.drop_nulls().mode().sort()[0]


def _filled_with(values: pl.Series, value: object) -> pl.Series:
    return pl.Series([value] * len(values)).cast(values.dtype, strict=False)


def _anything(values: pl.Series) -> bool:
    return True


def _number(values: pl.Series) -> bool:
    return values.dtype.is_numeric()


def _text(values: pl.Series) -> bool:
    return values.dtype == pl.String


def _time(values: pl.Series) -> bool:
    return values.dtype in (pl.Date, pl.Datetime)


def _scaled(factor: float) -> Callable[[pl.Series], pl.Series]:
    return lambda values: values.cast(pl.Float64) * factor


VALUE_FAULTS = {
    "join lost its matches": ValueFault(_anything, 0.25, lambda values: _filled_with(values, None)),
    "first value repeated": ValueFault(
        _anything, 1, lambda values: _filled_with(values, values.drop_nulls()[0])
    ),
    "default number": ValueFault(_number, 0.08, lambda values: _filled_with(values, 999_999)),
    "thousands for units": ValueFault(_number, 0.2, _scaled(1000)),
    "other unit": ValueFault(_number, 1, _scaled(2.54)),
    "sign flipped": ValueFault(_number, 0.3, _scaled(-1)),
    "values capped": ValueFault(_number, 0.6, lambda values: values.clip(upper_bound=values.quantile(0.25))),
    "decimals lost": ValueFault(lambda values: values.dtype.is_float(), 1, lambda values: values.floor()),
    "default word": ValueFault(_text, 0.15, lambda values: _filled_with(values, "unknown")),
    "wrong encoding": ValueFault(_text, 0.1, lambda values: values.str.replace(r"\w", "Ð")),
    "quotes kept": ValueFault(_text, 0.4, lambda values: '"' + values + '"'),
    "line end kept": ValueFault(_text, 0.3, lambda values: values + "\r"),
    "first character lost": ValueFault(_text, 0.5, lambda values: values.str.slice(1)),
    "lower-cased": ValueFault(_text, 0.6, lambda values: values.str.to_lowercase()),
    "epoch for unknown": ValueFault(_time, 0.05, lambda values: _filled_with(values, 0)),
    "month off": ValueFault(_time, 0.5, lambda values: values.dt.offset_by("-1mo")),
    "time of day lost": ValueFault(
        lambda values: values.dtype == pl.Datetime, 1, lambda v: v.dt.truncate("1d")
    ),
}
