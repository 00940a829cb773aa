"""A person's rule as a typed value: what the model fills in, and what a checks file keeps."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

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


class Claim(BaseModel):
    """What holds of one column: against `other_column`, or against `values`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    column: str
    must_be: Test
    other_column: str | None = None
    values: tuple[str, ...] = ()  # numbers, ISO dates, categories or a format's name

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column, self.other_column) if self.other_column else (self.column,)


class Statement(Claim):
    when: Claim | None = None

    @property
    def all_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.columns, *(self.when.columns if self.when else ()))))
