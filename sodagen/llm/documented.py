"""Which rules does a description state? Code lists the readings, and the model judges the doubtful."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from sodagen.catalogs.entry import ColumnEntry
from sodagen.checks.claims import MIRRORED, Statement
from sodagen.llm.question import Answer, common_facts, key_of
from sodagen.llm.sentences.names import Names
from sodagen.llm.sentences.readings import limits_in
from sodagen.llm.session import Ask, Session
from sodagen.profiling.profile import ColumnProfile, Profile

FIRM = r"always|never|must|cannot|can't|one of|всегда|никогда|долж\w+|одно из"
HEDGE = (
    r"usually|typically|often|mostly|most|normally|generally|sometimes|such as|e\.g|example|like|"
    r"includ\w+|etc|if|unless|when|обычно|часто|например|если"
)
LONGEST = 600  # characters


class Reply(Answer):
    stated: bool
    unknown, least_probability = False, 0.7


def stated_rules(
    profile: Profile, session: Session, said: Callable[[Statement], str]
) -> list[tuple[Statement, bool]]:
    """Each with whether it took the model to tell. `said` puts one into words, or gives none for nonsense."""
    bare = [replace(column, entry=ColumnEntry()) for column in profile.columns]
    described = [column for column in profile.checked if column.entry.description]
    names = Names(profile.plan.scope.table.name, bare if described else ())
    found = [
        (column, statement, is_firm)
        for column in described
        if not column.personal  # its description may give away a value
        for statement, is_firm in dict(_readings(column, names)).items()
        if said(statement)
    ]
    doubtful = [(column, statement) for column, statement, is_firm in found if not is_firm]
    asks = [
        Ask(
            key_of(column.name, "documented", column.entry.description + said(statement)),
            common_facts(profile, column) | {"rule": said(statement)},
        )
        for column, statement in doubtful
    ]
    replies = zip(doubtful, session.ask_each("documented", asks, Reply), strict=True)
    confirmed = [(statement, True) for (_, statement), reply in replies if reply and reply.stated]
    return [(statement, False) for _, statement, is_firm in found if is_firm] + confirmed


def _readings(column: ColumnProfile, names: Names) -> Iterator[tuple[Statement, bool]]:
    for sentence in re.split(r"[.;!](?:\s|$)", column.entry.description[:LONGEST]):
        if not sentence.strip() or _has(HEDGE, sentence.lower().replace("at most", "")):
            continue
        if len(values := _listed(sentence, column)) > 1:
            yield (
                Statement(column=column.name, must_be="one_of", values=values),
                _has(FIRM, sentence),
            )
            continue
        without_asides = re.sub(r"\s*\([^\d)]*\)", "", sentence)
        for part in re.split(r"[,:]\s|[()]|\s(?:so |but |which |and (?=never|always))", without_asides):
            for claim in limits_in(part, column, names):
                if claim.must_be in (*MIRRORED, "between"):
                    yield Statement(**claim.model_dump()), _has(FIRM, part)


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"(?i)(?<!\w)(?:{words})(?!\w)", text))


def _listed(sentence: str, column: ColumnProfile) -> tuple[str, ...]:
    """The items of a list, of which most are values of the column. The first may end a longer phrase."""
    known = {str(tally.value).casefold(): str(tally.value) for tally in column.tallies if column.is_text}
    items = re.split(r",? (?:or|and|или|и) |[,/|:] ?", re.sub(r"\([^)]*\)|[\"'`“”«»]", "", sentence))
    values = []
    for item in (" ".join(item.split()) for item in items):
        spelt = [
            value
            for key, value in known.items()
            if re.search(rf"(^|\s){re.escape(key)}$|^{re.escape(key)}\s", item.casefold())
        ]
        if spelt:
            values.append(max(spelt, key=len))
        elif values and item and " " not in item:
            values.append(item)
    return tuple(dict.fromkeys(values)) if len(set(values) & set(known.values())) > len(values) / 2 else ()
