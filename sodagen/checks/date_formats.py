"""Dates that are held as text or as numbers, read in the same way by Polars and by every engine."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import polars as pl

from sodagen.sql.computed import Computed
from sodagen.sql.terms import Part, Sql, Term, call, chained, day_of, native, sql
from sodagen.table import Type

# For each directive of strftime: its pattern, and its width if that is fixed.
DIRECTIVES: dict[str, tuple[str, int | None]] = {
    "%Y": ("[12][0-9]{3}", 4),
    "%y": ("[0-9]{2}", 2),
    "%q": ("[1-4]", 1),
    "%m": ("(0[1-9]|1[0-2])", 2),
    "%-m": ("(0?[1-9]|1[0-2])", None),
    "%b": ("[A-Za-z]{3}", 3),
    "%B": ("[A-Za-z]{3,9}", None),
    "%V": ("([0-4][0-9]|5[0-3])", 2),
    "%-V": ("([0-4]?[0-9]|5[0-3])", None),
    "%j": ("(00[1-9]|0[1-9][0-9]|[12][0-9]{2}|3[0-5][0-9]|36[0-6])", 3),
    "%d": ("(0[1-9]|[12][0-9]|3[01])", 2),
    "%-d": ("(0?[1-9]|[12][0-9]|3[01])", None),
    "%e": ("([ 0][1-9]|[12][0-9]|3[01])", 2),
    "%a": ("[A-Za-z]{3}", 3),
    "%A": ("[A-Za-z]{3,9}", None),
    "%H": ("([01][0-9]|2[0-3])", 2),
    "%-H": ("([01]?[0-9]|2[0-3])", None),
    "%M": ("[0-5][0-9]", 2),
    "%S": ("[0-5][0-9]", 2),
    "%3f": ("[0-9]{3}", 3),
    "%z": ("[-+][0-9]{4}", 5),
    "%Z": ("[A-Z]{3,5}", None),
}
# The field that a directive's letter gives: year, quarter, month, week, day of the year, or day.
FIELDS = dict(zip("YyqmbBVjde", "YYqmmmVjdd", strict=True))
PARSED_ALIKE = {"%Y", "%y", "%m", "%-m", "%b", "%j", "%d", "%-d", "%a"}  # by DuckDB and by Trino
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
FIRST_OF_1900S = 69  # of the years of two digits, as in POSIX
WIDEST = 10  # characters of a field, with the mark after it
# Engines do not agree on backslashes, so a sign stands in brackets, or any character stands for it.
ESCAPED = str.maketrans({**{sign: f"[{sign}]" for sign in ".+*?(){}|$"}, **dict.fromkeys("[]\\^", ".")})


class DatePart(Sql):
    """The date in a text, for an engine's parser. Its first parts are the whole text and its format."""


@dataclass(frozen=True)
class Spelling:
    """A format as strftime takes it, with %q for the quarter. A week is ISO's, and stands for its Monday."""

    written: str

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return tuple(re.findall(r"%[-.\d]*.?|[^%]+", self.written))

    @cached_property
    def _date(self) -> tuple[str, ...]:
        """The tokens up to the date's last field."""
        return self.tokens[: max((n + 1 for n, one in enumerate(self.tokens) if _field(one)), default=0)]

    @property
    def _after(self) -> tuple[str, ...]:
        return self.tokens[len(self._date) :]

    @property
    def date_format(self) -> str:
        """Without the time, and as parsers take it: they read a number with its leading zero or without."""
        return "".join(self._date).replace("%-", "%").replace("%e", "%d")

    @property
    def order(self) -> str:
        """Its fields, such as dmY."""
        return "".join(map(_field, self._date))

    @property
    def has_day(self) -> bool:
        return "d" in self.order or "j" in self.order

    @property
    def has_hour(self) -> bool:
        return "%H" in self.tokens or "%-H" in self.tokens

    @property
    def is_readable(self) -> bool:
        """Whether it gives a date, and each field's place can be told."""
        needed = self.tokens if self.is_digits else self._date
        return (
            "".join(sorted(self.order)) in ("Ydm", "Ym", "VY", "Yq", "Yj")
            and all(one in DIRECTIVES for one in needed if one[0] == "%")
            and all(_width(one) or after[0] != "%" for one, after in pairwise(needed))
        )

    @property
    def is_digits(self) -> bool:
        return all(one[0] == "%" and one[-1] not in "bBaA" for one in self.tokens)

    @property
    def _is_fixed(self) -> bool:
        return all(map(_width, self._date))

    @property
    def _padded_to(self) -> int:
        """As an integer, 01042025 has lost its first digit."""
        may_lose = self.is_digits and self.tokens[0] in ("%y", "%m", "%d")
        return sum(_width(one) or 0 for one in self.tokens) if may_lose else 0

    @property
    def format(self) -> str:
        """Of a day's first moment, to which the stored values are compared."""
        time = self._after if self.is_digits or "".join(self._after).isdigit() else ()
        return self.date_format + "0" * sum(_width(one) or 0 for one in time)

    @property
    def example(self) -> str:
        return self.format.replace("%Y", "YYYY").replace("%m", "MM").replace("%d", "DD")

    @property
    def sorts(self) -> bool:
        """Whether the order of the text is the order of the dates, so that a range can filter it."""
        return bool(re.fullmatch(r"%Y[-/.]?%m([-/.]?%d)?", "".join(self._date)))

    @property
    def pattern(self) -> str:
        after = self._after
        if after and self.is_digits:
            tail = f"{_pattern(after)}([^0-9].*)?"
        elif self._is_fixed and self.has_day and after[:1] in ((), (" ",), ("T",)):
            tail = "([ T][0-9].*)?"
        else:
            tail = f"({_pattern(after[:1])}{'[0-9]' if after[1:] else ''}.*)?" if after else ""
        return f"^{_pattern(self._date)}{tail}$"

    def fits_some(self, texts: Sequence[str]) -> bool:
        """A quick test, which spares parsing all values."""
        fits, width = re.compile(self.pattern).match, self._padded_to
        return sum(bool(fits(text.zfill(width))) for text in texts) > len(texts) / 3

    def parse(self, text: pl.Series) -> pl.Series:
        named = (
            f"(?P<{_field(one)}>{_pattern([one])})" if _field(one) else _pattern([one]) for one in self._date
        )
        padded = text.str.zfill(self._padded_to)
        fitting = padded.set(~padded.str.contains(self.pattern).fill_null(False), None)
        fields = fitting.str.extract_groups(f"^{''.join(named)}(?:{'' if self._is_fixed else '[^0-9]|$'})")
        return fields.struct.unnest().select(self._date_in_polars()).to_series().alias(text.name)

    def _date_in_polars(self) -> pl.Expr:
        def number(field: str) -> pl.Expr:
            return pl.col(field).str.strip_chars().cast(pl.Int32) if field in self.order else pl.lit(1)

        year, month = number("Y"), 3 * number("q") - 2 if "q" in self.order else number("m")
        if "%y" in self._date:
            year += pl.when(year < FIRST_OF_1900S).then(2000).otherwise(1900)
        if self.has_month_name:
            name = pl.col("m").str.head(3).str.to_uppercase()
            month = name.replace_strict(MONTHS, range(1, 13), default=None)
        day = pl.format("{}-{}-{}", year, month, number("d")).str.to_date("%Y-%m-%d", strict=False)
        if "V" in self.order:
            return (day + pl.duration(days=3)).dt.truncate("1w") + pl.duration(weeks=number("V") - 1)
        return day + pl.duration(days=number("j") - 1)

    @property
    def has_month_name(self) -> bool:
        return "%b" in self._date or "%B" in self._date

    @property
    def is_lettered(self) -> bool:
        """Whether a month's name, or the letter of a week or a quarter, shows that it is a date."""
        return self.has_month_name or bool(re.search("[QW]%|%qQ", self.written))

    def date_of(self, text: Part) -> Term:
        if "V" in self.order or "q" in self.order:
            return self._where_it_fits(text, self._start_of_week_or_quarter(text))
        directives = {one for one in self._date if one[0] == "%"}
        if self._is_fixed and directives <= PARSED_ALIKE:
            width = sum(_width(one) or 0 for one in self._date)
            return call("to_date", sql("SUBSTRING({0}, 1, {1})", self._padded(text), width), self.date_format)
        mark = self._after[0][0] if self._after else ""
        if directives <= PARSED_ALIKE and not (mark and mark in self.date_format):
            template = "SUBSTRING({0}, 1, POSITION({2} IN {0} || {2}) - 1)" if mark else "{0}"
            return call("to_date", DatePart(template, (text, self.written, mark)), self.date_format)
        fields = [one for one in self._date if _field(one)]
        joined = DatePart(
            " || '-' || ".join(f"{{{2 + n}}}" for n in range(len(fields))),
            (text, self.written, *(self._text_of(text, one) for one in fields)),
        )
        return call("to_date", joined, Spelling("-".join(fields).replace("%B", "%b")).date_format)

    def _start_of_week_or_quarter(self, text: Part) -> Term:
        year = self._text_of(text, "%Y" if "%Y" in self._date else "%y")
        year = sql("'20' || {0}", year) if "%y" in self._date else year
        if "q" in self.order:
            month = "CASE {1} WHEN '1' THEN '-01' WHEN '2' THEN '-04' WHEN '3' THEN '-07' ELSE '-10' END"
            return call("to_date", sql(f"{{0}} || {month}", year, self._text_of(text, "%q")), "%Y-%m")
        first = call("start_of", "week", call("to_date", sql("{0} || '-01-04'", year), "%Y-%m-%d"))
        seconds = sql("7 * 86400 * ({0} - 1)", self._number(text, "V"))
        return day_of(call("add_seconds", call("timestamp", first), seconds))

    def date_by_fields(self, text: Part, template: str) -> Sql:
        """For engines whose parser raises on 31 February, when one such row would void a whole scan."""
        if isinstance(text, DatePart):
            return Spelling(str(text.parts[1])).date_by_fields(text.parts[0], template)
        fields = (self._number(text, field) for field in ("Y", "m", "j" if "j" in self.order else "d"))
        return self._where_it_fits(text, native(template, *fields))

    def hour_of(self, text: Part) -> Term:
        whole = self._padded(text)
        directive = "%H" if "%H" in self.tokens else "%-H"
        hour: Term = call("digits", self._text_of(whole, directive))
        if "%p" in self.tokens:
            hour = sql(
                "{0} % 12 + CASE WHEN {1} THEN 12 ELSE 0 END", hour, call("matches", whole, "[Pp][Mm]")
            )
        # With the mark that ends an hour of one digit or two.
        needed = self.tokens[: self.tokens.index(directive) + (1 if _width(directive) else 2)]
        return sql("CASE WHEN {0} THEN {1} END", call("matches", whole, f"^{_pattern(needed)}"), hour)

    def _padded(self, text: Part) -> Part:
        return sql("LPAD({0}, {1}, '0')", text, self._padded_to) if self._padded_to else text

    def _where_it_fits(self, text: Part, value: Term) -> Sql:
        return sql("CASE WHEN {0} THEN {1} END", call("matches", text, self.pattern), value)

    def _number(self, text: Part, field: str) -> Part:
        """A month's date is its first day."""
        if not (directive := next((one for one in self._date if _field(one) == field), None)):
            return 1
        own = self._text_of(text, directive)
        if directive in ("%b", "%B"):
            cases = " ".join(f"WHEN '{name}' THEN {number}" for number, name in enumerate(MONTHS, 1))
            return sql(f"CASE UPPER({{0}}) {cases} END", own)
        number = call("digits", own)
        if directive == "%y":
            return sql("({0} + {1}) % 100 + {2}", number, 100 - FIRST_OF_1900S, 1900 + FIRST_OF_1900S)
        return number

    def _text_of(self, text: Part, directive: str) -> Term:
        """A field's characters. One of no fixed width ends at the mark after it."""
        marks, offset = list[Term](), 1
        for token, after in zip(self.tokens, (*self.tokens[1:], " "), strict=True):
            start = sql("{0} + {1}", chained("+", marks), offset) if marks else offset
            width: Part | None = 3 if token == directive == "%B" else _width(token)
            if not width:
                rest = text if start == 1 else sql("SUBSTRING({0}, {1}, {2})", text, start, WIDEST)
                may_end = token == self._date[-1] or token == self.tokens[-1]
                marks.append(
                    sql("POSITION({0} IN {1} || {0})" if may_end else "POSITION({0} IN {1})", after[0], rest)
                )
                width = sql("{0} - 1", marks[-1])
            if token == directive:
                own = sql("SUBSTRING({0}, {1}, {2})", text, start, width)
                return sql("TRIM({0})", own) if token == "%e" else own
            offset += _width(token) or -1
        raise LookupError(directive)


def _field(token: str) -> str:
    return FIELDS.get(token[-1], "") if token[0] == "%" else ""


def _width(token: str) -> int | None:
    return DIRECTIVES.get(token, ("", None))[1] if token[0] == "%" else len(token)


def _pattern(tokens: Sequence[str]) -> str:
    return "".join(DIRECTIVES[one][0] if one in DIRECTIVES else one.translate(ESCAPED) for one in tokens)


@dataclass(frozen=True)
class HourInDate(Computed):
    """The hour in a date's own text or digits."""

    spelling: Spelling

    def described(self) -> tuple[str, Type]:
        return "its hour", Type.INTEGER

    @property
    def term(self) -> Term:
        return self.spelling.hour_of(
            self.column if self.column.type is Type.TEXT else call("text", self.column)
        )


class WholeNumber(Computed):
    """Digits such as 20240131 in a column of decimals or floats."""

    def described(self) -> tuple[str, Type]:
        return self.column.name, Type.INTEGER

    @property
    def term(self) -> Term:
        return sql("CASE WHEN ABS({0}) < 1e18 THEN {1} END", self.column, call("integer", self.column))
