"""The readings that a clause's own words allow."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from sodagen.checks.claims import SIGNS, Claim, Test
from sodagen.llm.sentences import vocabulary as known
from sodagen.llm.sentences.clause import Clause, plain, whole
from sodagen.profiling.profile import ColumnProfile, Role
from sodagen.profiling.stats import as_numbers, number
from sodagen.table import ID_WORDS

LISTS: dict[Test, Test] = {"equal_to": "one_of", "different_from": "none_of"}
MOST_READINGS = 12


@dataclass(frozen=True)
class Option:
    claim: Claim
    implied: Claim | None  # the condition that a word such as “paid” in “paid orders” stands for
    left: tuple[str, ...]  # the words that it does not explain
    guessed: int  # columns that the clause does not name

    @property
    def sure(self) -> bool:
        return not self.left and not self.guessed


class Readings:
    def __init__(self, clause: Clause, columns: Sequence[ColumnProfile], table: str, may_imply: bool) -> None:
        self.clause, self.table, self.may_imply = clause, table, may_imply
        self.columns = {column.name: column for column in columns}
        named = {c.name: words for c in columns if (words := clause.names(c, table))}
        # Of two columns that share a word, the one that more words point at, or that is spelt out.
        shown = {name: {*own, "_"} if name.lower() in clause.exact else {*own} for name, own in named.items()}
        self.named = {
            name: own for name, own in named.items() if not any(shown[name] < more for more in shown.values())
        }
        self.listed = {c.name: values for c in columns if (values := clause.categories(c))}

    def best(self) -> list[Option]:
        """Those that guess least and then explain most, of those that pass over no column or value."""
        options = [
            self._accounted(claim) for column in self.columns.values() for claim in self.claims(column)
        ]
        whole_ones = [option for option in options if not self._passes_over(option)]
        best = min(((option.guessed, len(option.left)) for option in whole_ones), default=None)
        return [option for option in whole_ones if (option.guessed, len(option.left)) == best][:MOST_READINGS]

    def claims(self, column: ColumnProfile) -> Iterator[Claim]:
        name, named = column.name, column.name in self.named
        for test in self.clause.tests:
            listing = LISTS.get(test, test)
            if listing in ("one_of", "none_of") and (values := self._values(column)):
                yield Claim(column=name, must_be=listing, values=values)
            if self.clause.numbers:
                count = len(self.clause.numbers)
                needed = 1 if test in SIGNS else 2 if test == "between" else None
                fits = count == needed if needed else test in LISTS.values()
                if fits and self._suits_numbers(column, named):
                    yield Claim(column=name, must_be=test, values=tuple(self.clause.numbers))
            elif test in SIGNS:
                yield from (
                    Claim(column=name, must_be=test, other_column=other) for other in self._partners(column)
                )
            elif test in ("filled_in", "empty", "unique") and named:
                yield Claim(column=name, must_be=test)
                later = (
                    other
                    for other in self.named
                    if test == "unique" and self._place(other) > self._place(name)
                )
                yield from (Claim(column=name, must_be=test, other_column=other) for other in later)
            elif test == "format" or (test == "one_of" and "filled_in" not in self.clause.tests):
                for format_, words in known.FORMAT_WORDS.items():
                    has_it = any(found.name == format_ for found in column.formats)
                    if (
                        column.is_text
                        and (named or has_it)
                        and re.search(whole(words), plain(self.clause.text))
                    ):
                        yield Claim(column=name, must_be="format", values=(format_,))

    def _values(self, column: ColumnProfile) -> tuple[str, ...]:
        """Those of the column that are spelt out, and any in quotes or in their list, which may be new."""
        found = self.listed.get(column.name, [])
        quoted = self.clause.quoted if column.is_text and (found or column.name in self.named) else []
        values = tuple(dict.fromkeys((*found, *quoted, *self.clause.listed_beside(found))))
        # “Three plans: a, b and c” counts its own list.
        return values if self.clause.numbers in ([], [str(len(values))]) else ()

    def _suits_numbers(self, column: ColumnProfile, named: bool) -> bool:
        """A column that is not named must be given away by the numbers: they lie close to its values."""
        dates = [bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text)) for text in self.clause.numbers]
        if not (column.values.dtype.is_temporal() if all(dates) else column.is_number and not any(dates)):
            return False
        if named:
            return True
        try:
            given = as_numbers(
                pl.Series(list(map(date.fromisoformat if all(dates) else float, self.clause.numbers)))
            )
        except ValueError:
            return False
        seen = as_numbers(column.values)
        low, high = number(seen.min()), number(seen.max())
        ends = {
            "at_least": [low],
            "greater_than": [low],
            "at_most": [high],
            "less_than": [high],
            "between": [low, high],
        }
        near = ends.get(self.clause.tests[0], [])
        return (
            column.role is not Role.IDENTIFIER
            and any(given)
            and len(near) == len(given)
            and all(abs(bound - end) <= (high - low) / 6 for bound, end in zip(given, near, strict=True))
        )

    def _partners(self, column: ColumnProfile) -> Iterator[str]:
        """What it may be compared with. Only dates are few and alike enough to be guessed."""
        temporal = column.values.dtype.is_temporal()
        if not temporal and column.name not in self.named:
            return
        for other in self.columns.values():
            if other is column or (other.is_number, other.values.dtype.is_temporal()) != (
                column.is_number,
                temporal,
            ):
                continue
            places = [self._place(one.name) if one.name in self.named else None for one in (column, other)]
            if places[0] is not None and places[1] is not None:
                in_order = places[0] < places[1]
            else:
                cue = self.clause.cue_place
                in_order = (
                    temporal
                    and self.clause.of_time
                    and (places[0] or 0) <= cue
                    and (places[1] is None or places[1] >= cue)
                )
            if in_order:
                yield other.name

    def _place(self, name: str) -> int:
        words = self.named[name]
        return min(
            map(self.clause.words.index, [word for word in words if word not in known.GENERIC] or words)
        )

    def _accounted(self, claim: Claim) -> Option:
        explained = [
            self.table,
            *claim.values,
            *(word for name in claim.columns for word in self.named.get(name, ())),
        ]
        if claim.must_be == "format":
            explained += re.findall(whole(known.FORMAT_WORDS[claim.values[0]]), plain(self.clause.text))
        implied, others = None, [pair for pair in self.listed.items() if pair[0] not in claim.columns]
        if self.may_imply and len(others) == 1:
            name, values = others[0]
            # In “paid orders have a paid_at” the word serves twice; in “paid_at is required” only once.
            if not self.clause.only_within(values, explained, self.table):
                implied = Claim(column=name, must_be="one_of", values=tuple(values))
                explained += [*values, *self.named.get(name, ())]
        guessed = sum(
            name not in self.named and not (name in self.listed and claim.values) for name in claim.columns
        )
        quoted = [text for text in self.clause.quoted if text not in explained]
        return Option(claim, implied, (*self.clause.unexplained(explained), *quoted), guessed)

    def _passes_over(self, option: Option) -> bool:
        """A word for a row, such as “customer”, may name an id column and yet mean nothing."""
        telling = [
            word
            for name, words in self.named.items()
            if not self.columns[name].column.words & known.GENERIC & ID_WORDS
            for word in words
        ]
        values = [value for values in self.listed.values() for value in values]
        return any(
            word in telling
            or word in self.clause.quoted
            or word not in self.clause.unexplained(values)
            or re.fullmatch(known.BEYOND, word)
            for word in option.left
        )
