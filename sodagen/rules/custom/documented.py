"""Rules that a catalog's descriptions state. They only warn, as a description may be out of date."""

from collections.abc import Sequence
from dataclasses import replace

from sodagen.checks.check import Never, Origin, Proposal, Title
from sodagen.checks.claims import Statement
from sodagen.checks.metrics import Invalid
from sodagen.errors import InputError
from sodagen.profiling.profile import Profile
from sodagen.rules.custom.statements import read_statement

MOST_BROKEN = 5  # percent of the rows. Past that, it is the description that is wrong


def in_words(statement: Statement, profile: Profile) -> str:
    """Empty if it does not suit its columns."""
    try:
        return read_statement(statement, profile).en
    except InputError:
        return ""


def with_documented(
    proposed: Sequence[Proposal], stated: Sequence[tuple[Statement, bool]], profile: Profile
) -> list[Proposal]:
    """Each is tried before the built-in check that says the same, which remains as its fallback."""
    checks = list(proposed)
    for statement, by_model in stated:
        parsed = read_statement(statement, profile)
        check = Proposal.of(
            f"documented_{statement.must_be}",
            parsed.columns,
            parsed.family,
            Title.literal(parsed.en, parsed.ru),
            parsed.broken,
            Never("warn", MOST_BROKEN),
            origin=Origin.MODEL if by_model else Origin.RULES,
            warns_only=True,
            is_claim=True,
            what="its description says so",
        )
        twin = next(
            (one for one in checks if one.columns == check.columns and _says_the_same(one, statement)), None
        )
        if twin and twin.topic == "values" and isinstance(twin.metric, Invalid):
            # The description may know values that have not come yet.
            metric = replace(twin.metric, allowed=tuple(sorted(statement.values)))
            checks.insert(
                checks.index(twin), replace(check, metric=metric, guards=twin.guards, covers=twin.covers)
            )
        elif not twin:
            checks.append(check)
    return checks


def _says_the_same(check: Proposal, statement: Statement) -> bool:
    if statement.must_be == "one_of":
        return check.topic == "values"
    if statement.other_column:
        return check.topic in ("not_before", "at_most") and statement.must_be in ("at_least", "at_most")
    ends = {"at_least": ("low",), "at_most": ("high",), "between": ("low", "high")}.get(statement.must_be, ())
    own = [getattr(check.metric, end) for end in ends] if isinstance(check.metric, Invalid) else []
    return bool(own) and own == list(map(float, statement.values))
