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


def _known_country(value: Any) -> str:
    from holidays import country_holidays  # slow to load

    # YAML reads Norway's code as false.
    text = "NO" if value is False else str(value).strip().upper().replace("_", "-")
    code, _, region = text.partition("-")
    try:
        country_holidays(code, subdiv=region or None)
    except NotImplementedError:
        raise ValueError(
            "it must be a country's ISO code, perhaps with a region, such as US or DE-BY"
        ) from None
    return text


Country: TypeAlias = Annotated[str, BeforeValidator(_known_country)]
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
