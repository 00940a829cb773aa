"""The one merge, on checks alone."""

from dataclasses import replace

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from sodagen.checks.check import Band, Check
from sodagen.checks.comparisons import RecentRows
from sodagen.generating.merging.merge import is_edited, merge

FIELDS = ("name", "metric", "limits")
CHECKS = st.builds(
    Check,
    id=st.just(""),
    name=st.sampled_from("xy"),
    metric=st.sampled_from([RecentRows(1), RecentRows(2)]),
    warn=st.sampled_from([None, Band(1), Band(2)]),
    fail=st.just(Band(0)),
)
FILES = st.dictionaries(st.sampled_from("abc"), CHECKS)


def many(test):
    return seed(0)(settings(max_examples=400, database=None, deadline=None)(given(FILES, FILES, FILES)(test)))


def next_base(base, theirs, merged):
    """As the lock records it: a field that a person has changed keeps what they changed it from."""

    def written(id_):
        old, own, new = base[id_], theirs[id_], merged[id_]
        kept = replace(
            new,
            **{
                key: getattr(old, key) for key in ("name", "metric") if getattr(own, key) != getattr(old, key)
            },
        )
        return kept.with_limits(old.limits) if own.limits != old.limits else kept

    deleted = {id_: base[id_] for id_ in base.keys() - theirs.keys()}
    added = {id_: merged[id_] for id_ in merged.keys() - theirs.keys()}
    return deleted | added | {id_: written(id_) for id_ in base.keys() & theirs.keys() & merged.keys()}


@many
def test_no_edit_is_lost(base, theirs, fresh):
    merged = merge(base, theirs, fresh)
    assert merged.keys().isdisjoint(base.keys() - theirs.keys())
    for id_, own in theirs.items():
        edited = [key for key in FIELDS if id_ not in base or getattr(own, key) != getattr(base[id_], key)]
        assert all(getattr(merged[id_], key) == getattr(own, key) for key in edited)


@many
def test_merging_twice_changes_nothing(base, theirs, fresh):
    merged = merge(base, theirs, fresh)
    assert merge(next_base(base, theirs, merged), merged, fresh) == merged


@many
def test_what_nobody_has_touched_follows_the_fit(base, theirs, fresh):
    merged = merge(base, theirs, fresh)
    untouched = {id_ for id_ in base.keys() & theirs.keys() if not is_edited(base[id_], theirs[id_])}
    assert all(
        merged.get(id_) == fresh.get(id_) for id_ in untouched | (fresh.keys() - base.keys() - theirs.keys())
    )


@many
def test_a_persons_limits_never_meet_a_metric_that_was_fitted_with_other_ones(base, theirs, fresh):
    for id_, check in merge(base, theirs, fresh).items():
        if id_ in theirs and check.metric != theirs[id_].metric:
            assert fresh[id_].limits in (check.limits, base[id_].limits)
