"""What a rule was understood to mean."""

from dataclasses import dataclass

from sodagen.checks.base import Direct
from sodagen.checks.check import Family
from sodagen.checks.metrics import Matching, Percent, Rows
from sodagen.sql.terms import ALL, sql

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

    @property
    def share_broken(self) -> Percent:
        """Of the rows that it applies to."""
        if isinstance(self.concerned, Matching):
            return Percent(self.broken, sql("CASE WHEN {0} THEN 1 END", self.concerned.condition))
        return Percent(self.broken, ALL)
