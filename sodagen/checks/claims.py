"""A person's rule as a typed value: what the model fills in, and what a checks file keeps."""

from typing import Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

from sodagen.errors import InputError

Test: TypeAlias = Literal[
    "less_than", "at_most", "greater_than", "at_least", "equal_to", "different_from", "between",
    "one_of", "none_of", "filled_in", "empty", "unique", "format",
]  # fmt: skip
SIGNS: dict[Test, str] = {
    "less_than": "<",
    "at_most": "<=",
    "greater_than": ">",
    "at_least": ">=",
    "equal_to": "=",
    "different_from": "<>",
}
OPPOSITES: dict[Test, Test] = {
    "less_than": "at_least",
    "at_most": "greater_than",
    "equal_to": "different_from",
    "one_of": "none_of",
    "filled_in": "empty",
}
OPPOSITES |= {after: before for before, after in OPPOSITES.items()}
# The same comparison, said of its other side.
MIRRORED: dict[Test, Test] = {"less_than": "greater_than", "at_most": "at_least"}
MIRRORED |= {after: before for before, after in MIRRORED.items()}
OPERATORS = tuple("+-*/()")


class Claim(BaseModel):
    """What holds of one column: against `other_column`, or against `values`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    column: str
    must_be: Test
    other_column: str | None = None
    values: tuple[str, ...] = ()  # numbers, ISO dates, categories or a format's name
    formula: tuple[
        str | float, ...
    ] = ()  # in place of both: columns, numbers and OPERATORS, as they are read
    gap_in: Literal["minutes", "hours", "days"] | None = None  # the values are the time since `other_column`

    @property
    def columns(self) -> tuple[str, ...]:
        read = (part for part in self.formula if isinstance(part, str) and part not in OPERATORS)
        return tuple(dict.fromkeys((self.column, *filter(None, [self.other_column]), *read)))

    def negated(self) -> Self:
        if self.must_be not in OPPOSITES:
            raise InputError(f"it says what {self.column} must not be; say what it must be, with any “if”")
        return self.model_copy(update={"must_be": OPPOSITES[self.must_be]})

    @property
    def gist(self) -> tuple[object, ...]:
        """The same for a list in any order, and for a list of one and an equality."""
        test = {"equal_to": "one_of", "different_from": "none_of"}.get(self.must_be, self.must_be)
        return self.column, test, self.other_column, frozenset(self.values), self.formula, self.gap_in


class Statement(Claim):
    when: Claim | None = None
    and_when: Claim | None = None
    or_when: Claim | None = None  # in its place

    @property
    def conditions(self) -> list[Claim]:
        return [claim for claim in (self.when, self.and_when, self.or_when) if claim]

    @property
    def all_columns(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys((*self.columns, *(name for claim in self.conditions for name in claim.columns)))
        )

    def says_the_same_as(self, other: "Statement") -> bool:
        first, second = (
            (one.gist, {claim.gist for claim in one.conditions}, bool(one.or_when)) for one in (self, other)
        )
        return first == second
