"""What a check is for, in words for somebody who does not know Soda."""

from collections.abc import Iterator

from sodagen.checks.check import Check, Origin
from sodagen.checks.traits import EMPTIED, LARGER, STUCK, Symptom

ORIGINS = {
    Origin.PERSON: "You asked for it.",
    Origin.CATALOG: "The table, its catalog or a query that reads it says that this must hold.",
    Origin.MODEL: "The model suggested it, and the history bears it out.",
}
RULE, MONITOR = (
    "It has held in the periods that were read.",
    "This figure is steady enough to show an unusual {period}.",
)
SIGNS = {
    Symptom.ROW_COUNT: "a load that is missing, cut short or doubled",
    Symptom.ABSENT_ROWS: "rows that are lost in one place or at one time",
    Symptom.DUPLICATES: "rows that are loaded twice, or repeated by a join",
    Symptom.OLD_EXTRACT: "old data that is loaded again under a new date",
    Symptom.STALE: "figures that are no longer updated",
    Symptom.EARLY_END: "a load that stops before the {period} is over",
    Symptom.MISSING: "values that go missing",
    Symptom.BAD_ROWS: "rows that break this rule",
    Symptom.BAD_VALUES: "values outside what is allowed",
    Symptom.NEW_VALUES: "many values that have not been seen before",
    Symptom.LEVEL: "values that are too high or too low, as in another unit",
    Symptom.LENGTH: "text that is cut off or padded",
    Symptom.HIGH: "values far above the usual ones",
    Symptom.LOW: "values far below the usual ones",
    Symptom.STUCK: "a column that stays at one value",
    Symptom.DOMINANT_VALUE: "a default that takes the place of real values",
    Symptom.CONFLICTS: "values that no longer go together, as after a wrong join",
}
# For the checks that are about something narrower than their symptom.
TOPICS = {
    "loaded": "a {period} with no rows at all",
    "recently_loaded": "a run of {period}s with no rows at all",
    "dated": "rows that lose their date, and so belong to no {period}",
    "kept": "earlier {period}s that are deleted or cut",
    "fresh": "a load that has stopped",
}
# The injected faults: in numbers, and in text.
FAULTS = {
    EMPTIED: ("an empty column",) * 2,
    STUCK: ("one value in every row",) * 2,
    LARGER: ("values 100 times larger", ""),
    "a default": ("0 in an eighth of the rows", "“unknown” in an eighth of the rows"),
    "half of the values 0": ("0 in half of the rows", ""),
    "a placeholder": ("-1 as a placeholder", "“N/A” as a placeholder"),
    "100 times smaller, or upper case": ("values 100 times smaller", "upper case"),
    "doubled or cut": ("doubled values", "text cut in half"),
    "rounded or lower case": ("lost decimals", "lower case"),
    "a sign or a space": ("a flipped sign", "a trailing space"),
    "noise or encoding": ("stray decimals", "a wrong encoding"),
}


def why(check: Check, is_monitor: bool, period: str) -> str:
    return ORIGINS.get(check.origin) or (MONITOR if is_monitor else RULE).format(period=period)


def catches(check: Check, is_text: bool, period: str) -> str:
    return " ".join(_sentences(check, is_text)).replace("{period}", period)


def _sentences(check: Check, is_text: bool) -> Iterator[str]:
    base = check.metric.base
    is_share = base.symptom is Symptom.BAD_ROWS and bool(check.metric.share_of)
    sign = TOPICS.get(check.topic) or SIGNS.get(base.symptom, "any change that takes it past its limits")
    sign = "far more or fewer such rows than usual" if is_share else sign
    sign = f"a gap between this table and {base.link.table}" if base.link else sign
    where = f", even for a single {base.segment_name}" if base.segment_columns else ""
    yield f"{sign[0].upper()}{sign[1:]}{where}."
    if tried := [words for fault in check.catches if (words := FAULTS.get(fault, ("", ""))[is_text])]:
        yield f"In a trial it caught: {', '.join(tried)}."
