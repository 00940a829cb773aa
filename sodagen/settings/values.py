"""Kinds of value that settings share, in the forms in which people write them."""

from datetime import date
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, allow_inf_nan=False)


def listed(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, date) else value


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Names: TypeAlias = Annotated[tuple[str, ...], BeforeValidator(listed, json_schema_input_type=list[str] | str)]
Dates: TypeAlias = Annotated[
    tuple[date, ...], BeforeValidator(listed, json_schema_input_type=list[date] | str)
]
Severity: TypeAlias = Annotated[Literal["warn", "fail"], AnyCase]
FamilyName: TypeAlias = Literal[
    "schema", "volume", "completeness", "uniqueness", "validity", "distribution", "consistency"
]
Families: TypeAlias = Annotated[
    tuple[Annotated[FamilyName, AnyCase], ...],
    BeforeValidator(listed, json_schema_input_type=list[FamilyName] | str),
]
