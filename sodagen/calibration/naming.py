"""Names for checks, from the catalog's words where it has any."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sodagen.checks.check import Proposal, Title
from sodagen.common.text import as_plain_text
from sodagen.profiling.privacy.detection import WITHIN_TEXT
from sodagen.profiling.profile import ColumnProfile
from sodagen.reports.wording import translated, with_exceptions
from sodagen.table import Type

LONGEST_LABEL = 90
# A label is the subject of a check's name, so it must be a noun phrase.
OPENING = re.compile(
    r"(?i)^((this|it)( column| field)? )?((is|holds|contains|stores|represents|indicates|shows|gives) )?"
    r"((the|an?) )?(unique )?"
)
NO_NOUN_PHRASE = re.compile(
    r"(?i)^(whether|if|when|where|how|true|false|set|used|indicates?)\b|"
    r"^((?! (that|which|who|when|where) ).)* (is|are|has|have|can|may|must|will|should|contains|represents)\b"
)


def first_clause(description: str) -> str:
    clause = re.split(r"[.;:!?](?:\s|$)|,\s|\s[(–—-]\s?", description)[0].strip()
    phrase = OPENING.sub("", clause)
    return "" if NO_NOUN_PHRASE.search(phrase) else phrase


def label_of(column: ColumnProfile) -> str:
    said = column.entry.title or first_clause(column.entry.description)
    # A description may quote an example of the personal data.
    if not said or len(said) > LONGEST_LABEL or re.search(WITHIN_TEXT, said):
        in_hours = column.column.stored.type in (Type.TIME, Type.INTERVAL)
        return f"{column.name} (in hours)" if in_hours else column.name
    return (
        said[0].lower() + said[1:]
        if said[1:2].islower() and said[1:] == said[1:].lower() and not _is_cyrillic(said)
        else said
    )


def _is_cyrillic(text: str) -> bool:
    return bool(re.search("[А-Яа-я]", text))


def name_checks(
    checks: Sequence[Proposal], columns: Sequence[ColumnProfile], language: str, grain: str
) -> tuple[Proposal, ...]:
    labels = {column.name: label_of(column) for column in columns}
    uses = Counter(label.casefold() for label in labels.values())
    labels = {
        name: label if uses[label.casefold()] == 1 or label == name else f"{label} ({name})"
        for name, label in labels.items()
    }
    names: Counter[str] = Counter()
    named = []
    for check in checks:
        name = _name(check, labels, language, grain)
        names[name] += 1
        # Soda's results are told apart by name.
        named.append(replace(check, name=name if names[name] == 1 else f"{name} ({names[name]})"))
    return tuple(named)


def _name(check: Proposal, labels: Mapping[str, str], language: str, grain: str) -> str:
    own = [labels.get(name, name) for name in check.columns]
    together, others = (
        translated(" and ", language).join(filter(None, (", ".join(some[:-1]), *some[-1:])))
        for some in (own, own[1:])
    )

    def said(part: str | Title | tuple[str | Title, ...], tolerant: bool = False) -> Any:
        if not isinstance(part, Title):
            return part if isinstance(part, str) else tuple(map(said, part))
        template = part.ru if part.ru and language == "ru" else translated(part.en, language)
        template = with_exceptions(template, language) if tolerant else template
        return template.format(*own, all=together, others=others, period=grain, detail=said(part.detail))

    name = re.sub(r"^(Average|Total) (?i:\1) ", r"\1 ", said(check.title, check.tolerant))
    # A column's own name keeps its spelling, so that it can be searched for.
    if not (own and name.startswith(own[0]) and own[0] == check.columns[0]):
        name = name[0].upper() + name[1:]
    return as_plain_text(name)
