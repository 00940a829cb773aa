"""The one way through: plan, profile, advise, propose, calibrate, name."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from sodagen.calibration.fitting import calibrate
from sodagen.calibration.naming import name_checks
from sodagen.calibration.stated import twins_of
from sodagen.calibration.suite import Suite
from sodagen.catalogs.entry import Assumption, Entry
from sodagen.catalogs.lookup import look_up
from sodagen.checks.check import Proposal
from sodagen.checks.claims import Statement
from sodagen.checks.ids import plain_id, plain_ids
from sodagen.checks.metrics import Invalid
from sodagen.common.progress import quiet, remark
from sodagen.common.text import first_few
from sodagen.formats.lock import Lock
from sodagen.formats.metric_data import metric_from
from sodagen.formats.soda_text import metric_sql
from sodagen.llm.advice import advise
from sodagen.llm.documented import stated_rules
from sodagen.llm.patterns import true_by_nature
from sodagen.llm.personal import with_personal
from sodagen.llm.questions import LABELS, QUESTIONS
from sodagen.llm.sentences.interpreting import interpret
from sodagen.llm.session import Session
from sodagen.profiling.planning.plan import Plan
from sodagen.profiling.planning.planner import avoiding, make_plan
from sodagen.profiling.privacy.detection import looks_personal, with_fields
from sodagen.profiling.privacy.periods import is_personal_in
from sodagen.profiling.problems import broken_claims, find_problems
from sodagen.profiling.profile import Profile
from sodagen.profiling.sampling import make_profile
from sodagen.profiling.segments import with_breakdown
from sodagen.rules import propose
from sodagen.rules.custom.applying import under_house_rules, with_severities
from sodagen.rules.custom.documented import in_words, with_documented
from sodagen.rules.custom.readers import with_assumed
from sodagen.rules.dates import doubtful_orders
from sodagen.sources.base import Source
from sodagen.sql.terms import Raw
from sodagen.table import Table

MOST_REFITS = 2
LONG_INCIDENT = 7  # periods, which are enough to have shaped a column's profile


def plan_table(source: Source, table: Table) -> Plan:
    return make_plan(source, table, look_up(table, source.settings), source.settings)


def session_for(source: Source, kept: Lock | None = None) -> Session:
    """What a checks file has `kept` of the model's answers is not asked again."""
    return Session(source.settings, kept.answers if kept else {}, source.release)


def profile_table(source: Source, table: Table, tagged: Collection[str] = ()) -> Profile:
    """`tagged` has the columns that a catalog or the model has called personal before."""
    entry = look_up(table, source.settings)
    return profile_planned(source, make_plan(source, table, entry, source.settings), entry, tagged)


def profile_planned(source: Source, plan: Plan, entry: Entry, tagged: Collection[str]) -> Profile:
    entry = with_fields(entry, plan.scope.table)
    columns = {
        name: replace(said, personal=said.personal or name in tagged) for name, said in entry.columns.items()
    }
    return make_profile(source, plan, replace(entry, columns=columns), source.settings)


def build_suite(source: Source, measured: Profile, session: Session, kept: Lock | None = None) -> Suite:
    kept = kept or Lock()
    assumed = _assumptions(source, measured.plan.scope.table)
    suite, avoided = _fitted(source, measured, kept, session, assumed), set[date]()
    session.tell_failures()
    for _ in range(MOST_REFITS):
        avoided |= suite.calibration.training.excluded | suite.calibration.excluded_periods.keys()
        if not _learned_from_broken_periods(measured, suite) or not (
            plan := avoiding(measured.plan, avoided)
        ):
            break
        entry = Entry(
            {column.name: column.entry for column in measured.columns}, measured.keys, tests=measured.tests
        )
        personal = (*source.settings.personal_columns, *_personal_without_faults(suite, avoided))
        settings = source.settings.model_copy(update={"personal_columns": personal})
        kept = kept.model_copy(update={"rules": suite.statements})
        with quiet():
            measured = make_profile(source, plan, entry, settings)
            suite = _fitted(source, measured, kept, session, assumed)
    return suite


def _assumptions(source: Source, table: Table) -> tuple[Assumption, ...]:
    settings = source.settings
    if not (settings.readers or settings.dbt_project or settings.dbt_manifest):
        return ()
    from sodagen.catalogs.readers.assumptions import assumptions_of  # slow to load

    return assumptions_of(table, source.dialect.name, settings)


def _personal_without_faults(suite: Suite, broken: Collection[date]) -> list[str]:
    """They stay personal, though a sample of other periods may not show it."""
    ordinary = set(suite.sample.layout.period.unique()).difference(broken)
    return [name for name in sorted(suite.personal) if is_personal_in(suite.sample, name, ordinary)]


def _learned_from_broken_periods(profile: Profile, suite: Suite) -> bool:
    """Whether a list has a value that only broken periods hold, or a long incident has shaped the profile."""
    incidents, sampled = suite.calibration.excluded_periods, profile.layout.period
    broken = sampled.is_in(list(incidents))
    by_column = Counter(name for period in sampled.filter(broken).unique() for name in incidents[period])
    lists = (
        (column, candidate.check.metric.valid_values)
        for candidate in suite.calibration.candidates.values()
        if candidate.check.metric.valid_values and broken.any()
        for column in profile.named(candidate.check.columns)
    )
    lasting = min(LONG_INCIDENT, max(2, profile.layout.periods // 3))
    return max(by_column.values(), default=0) >= lasting or any(
        not set(column.values.filter(~broken).unique()).issuperset(allowed) for column, allowed in lists
    )


def _proposed(profile: Profile, session: Session) -> list[Proposal]:
    proposed = propose(profile)
    if session.may_answer:
        proposed += true_by_nature(profile, list(doubtful_orders(profile)), session)
    return with_documented(
        proposed, stated_rules(profile, session, partial(in_words, profile=profile)), profile
    )


def _with_accepted_values(check: Proposal, kept: Lock, table: Table) -> Proposal:
    """Those that a person has added to a list make no period look broken."""
    if not isinstance(own := check.metric.base, Invalid) or not own.allowed or check.key not in kept.ids:
        return check
    locked = kept.checks[kept.ids[check.key]]
    listed = metric_from(locked.metric, table) if locked.accepted else None
    added = [one for one in listed.base.valid_values if one not in own.allowed] if listed else []
    if not added or looks_personal("value", pl.Series(added, strict=False)):
        return check
    return replace(check, metric=check.metric.with_base(replace(own, allowed=(*own.allowed, *added))))


def _with_exact_sql(checks: list[Proposal], source: Source, plan: Plan) -> list[Proposal]:
    """A near miss would pass or fail the wrong rows, so what the engine cannot state is left out."""
    if source.dialect.is_full:
        return checks
    kept, lacking, scope = [], list[str](), replace(plan.scope, start=Raw("NULL"))
    for check in checks:
        if source.dialect.can_state(metric_sql(check.metric, scope)[1]):
            kept.append(check)
        else:
            lacking.append(f"{', '.join(check.columns)} ({check.topic.replace('_', ' ')})")
    if lacking:
        remark(f"These checks are left out, as {source.title} cannot state them: {first_few(lacking, 10)}.")
    return kept


def _fitted(
    source: Source, measured: Profile, kept: Lock, session: Session, assumed: Sequence[Assumption]
) -> Suite:
    settings, plan, statements = source.settings, measured.plan, dict[str, Statement]()
    profile = with_personal(advise(measured, session, QUESTIONS), settings, session)
    profile = with_breakdown(profile, settings)

    def understood(sentence: str) -> Iterator[tuple[Statement, bool]]:
        for statement, sure in interpret(sentence, profile, session, kept.rules.get(sentence)):
            statements[sentence] = statement  # the last one that is tried is the one that holds
            yield statement, sure

    proposed = with_assumed(_proposed(profile, session), assumed, profile, source)
    proposed = [_with_accepted_values(check, kept, plan.scope.table) for check in proposed]
    proposed = _with_exact_sql(proposed, source, plan)
    proposals = under_house_rules(proposed, source, profile, understood, kept.ids)
    calibration = calibrate(source, profile, proposals, kept.ids)
    known = {key: id_ for key, id_ in kept.ids.items() if kept.checks[id_].topic}
    ids = plain_ids(calibration.checks, known, kept.checks.keys() - kept.ids.values())
    names = [
        *(column.name for column in plan.scope.table.readable),
        *(name for c in (*proposals, *calibration.checks) for name in (c.key, plain_id(c.columns, c.topic))),
        *ids.values(),
    ]
    checks = with_severities([replace(c, id=ids[c.key]) for c in calibration.checks], names, settings)
    grain = str(plan.grain or "table")
    labelled = advise(profile, session, LABELS, settings.language)
    claims = name_checks(
        [c for c in proposals if c.is_claim and c.id in calibration.candidates], profile.columns, "en", grain
    )
    problems = (
        *broken_claims((check, calibration.candidates[check.id].kept) for check in claims),
        *find_problems(profile, checks, calibration.excluded_periods),
    )
    return Suite(
        plan=plan,
        checks=name_checks(checks, labelled.columns, settings.language, grain),
        calibration=calibration,
        sample=profile,
        problems=problems,
        hidden_by_model=tuple(
            c.name
            for c, was in zip(profile.columns, measured.columns, strict=True)
            if c.personal > was.personal
        ),
        labels={
            c.name: c.entry.title
            for c, was in zip(labelled.columns, measured.columns, strict=True)
            if c.entry.title != was.entry.title
        },
        answers=dict(session.answers),
        statements=statements,
        settings=settings,
        ruled_out=frozenset(check.id for check in proposed) - {check.id for check in proposals}
        | twins_of(checks).keys(),
        tagged=frozenset(column.name for column in profile.columns if column.entry.personal),
        accepted=frozenset(day for days in kept.accepted.values() for day in days),
    )
