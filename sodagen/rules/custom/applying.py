"""House rules: the checks that people ask for, those that they rule out, and how severe each is."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from sodagen.calibration.naming import name_checks
from sodagen.checks.check import DECLARED, RULE_TOPIC, Check, Family, Fixed, Origin, Proposal, column_prefix
from sodagen.common.progress import remark
from sodagen.errors import InputError, did_you_mean
from sodagen.profiling.profile import Profile
from sodagen.rules.custom.across import reference_checks, total_checks
from sodagen.rules.custom.declared import declared_checks, within_declared
from sodagen.rules.custom.rules import Interpreter, rule_checks, topic_of
from sodagen.rules.custom.thresholds import template_checks, threshold_checks
from sodagen.settings.loading import columns_meant
from sodagen.settings.model import Settings
from sodagen.sources.base import Source


def under_house_rules(
    proposed: Sequence[Proposal],
    source: Source,
    profile: Profile,
    interpret: Interpreter,
    written: Collection[str],
) -> list[Proposal]:
    """The built-in rules' candidates, less what is ruled out or replaced, plus what people asked for."""
    plan, settings = profile.plan, source.settings
    stated = [
        *rule_checks(source, profile, interpret, written),
        *threshold_checks(plan.scope.table, settings),
        *template_checks(plan.scope, plan.dialect, settings),
        *total_checks(source, plan),
    ]
    stated, declared = (
        list(_able_to_alarm(some, profile)) for some in (stated, declared_checks(source, profile))
    )
    replaced = {(topic, frozenset(check.columns)) for check in stated for topic in check.covers}
    included = {c.name for c in columns_meant(plan.scope.table, settings.include_columns, settings)}
    allowed = {
        c.name for c in plan.columns if included & {c.name, c.stored.name} or not settings.include_columns
    }
    fitted = [
        check
        for check in (*declared, *reference_checks(source, plan), *within_declared(proposed, declared))
        if settings.wants(check.family)
        and (check.topic, frozenset(check.columns)) not in replaced
        and allowed.issuperset(check.columns[:1])
    ]
    return list({check.id: check for check in (*stated, *fitted)}.values())


def _able_to_alarm(checks: Iterable[Proposal], profile: Profile) -> Iterator[Proposal]:
    """A limit that no period can reach must not take the place of a fitted one."""
    for check in checks:
        if not isinstance(check.expect, Fixed):
            yield check
        elif limits := check.expect.reachable(check.metric, max(profile.plan.counts, default=0)):
            yield replace(check, expect=Fixed(limits.warn, limits.fail))
        else:
            (named,) = name_checks([check], profile.columns, "en", str(profile.plan.grain or "table"))
            remark(f"Left out, as no period could break its limit: {named.name}. Give it a tighter one.")


def with_severities(checks: Sequence[Proposal], names: Iterable[str], settings: Settings) -> list[Proposal]:
    """`names` are those of the table's columns and of its candidate checks."""
    known = {name.casefold() for name in ("all", *Family, *names)}
    for key in settings.severities.keys() - settings.optional_columns:
        if key.casefold() not in known:
            hint = did_you_mean(key, known)
            raise InputError(
                f"`severities` names {key}, which is no family, column or check of this table.{hint}"
            )
    return [_with_severity(check, asked_severity(check, settings.severities)) for check in checks]


def asked_severity(check: Check, severities: Mapping[str, str]) -> str | None:
    asked = {key.casefold(): level for key, level in severities.items()}
    # What a person stated has its own severity, and the model's word alone never stops a pipeline.
    general = (
        (*check.columns[:1], check.family, "all") if check.origin in (Origin.RULES, Origin.CATALOG) else ()
    )
    return next(
        (asked[key.casefold()] for key in (check.id, check.key, *general) if key.casefold() in asked), None
    )


def _with_severity(check: Proposal, level: str | None) -> Proposal:
    band = check.warn or check.fail
    return (
        replace(check, warn=band if level == "warn" else None, fail=band if level == "fail" else None)
        if level
        else check
    )


def is_withdrawn(id_: str, settings: Settings) -> bool:
    """For a check that a fresh fit lacks: whether it came from a setting that is there no more."""
    topic = id_.rpartition("__")[2]
    if topic.startswith(RULE_TOPIC):
        return not any(topic_of(rule.rule) in id_ for rule in settings.rules)
    if topic.startswith(DECLARED):
        return bool(settings.dbt_manifest) and not settings.no_catalog
    if topic.startswith(("in_", "orphans_")):
        return not any(id_.startswith(column_prefix(one.columns[0])) for one in settings.references)
    return topic.startswith(("set_", "template_", "agrees_"))
