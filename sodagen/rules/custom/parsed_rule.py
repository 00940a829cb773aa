"""What a rule was understood to mean."""

from dataclasses import dataclass

from sodagen.checks.check import Family
from sodagen.checks.metrics import Direct, Rows

ORDER_TOPICS = ("not_before", "at_most")


@dataclass(frozen=True)
class ParsedRule:
    columns: tuple[str, ...]
    broken: Direct  # counts the rows that break the rule
    en: str  # the rule, said back
    ru: str
    concerned: Direct = Rows()  # noqa: RUF009
    family: Family = Family.CONSISTENCY
    replaces: tuple[str, ...] = ()  # topics of the built-in rules that would say the same of these columns
