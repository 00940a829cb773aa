"""How a table's checks with the model differ from those without, as a reviewer sees them."""

import json
from pathlib import Path

import httpx

import sodagen
from sodagen.calibration.evidence import ORIGINS, in_brief
from sodagen.checks.check import Origin
from sodagen.common.progress import quiet

HOST = "https://raw.githubusercontent.com/"
ABSENT = "no such check"


def tables_of(part):
    return json.loads(Path(__file__).with_name(f"{part}.json").read_text("utf-8"))


def files_of(table, folder):
    """The data and its dictionary. They are other people's, so they are fetched and not shipped."""
    paths = folder / f"{table['name']}.csv", folder / f"{table['name']}.dictionary.md"
    for path, address in zip(paths, (table["data"], table["dictionary"]), strict=True):
        if not path.exists():
            path.write_bytes(httpx.get(HOST + address, timeout=60).raise_for_status().content)
    return paths


def described(check):
    """With nothing that tells who wrote it."""
    limits = (
        f"{level}s when {band.outside(check.metric.unit)}" for level, band in check.limits.by_level.items()
    )
    evidence = in_brief(check.evidence.replace(ORIGINS[Origin.MODEL], ""))
    return f"{check.name}. {evidence} It {' and '.join(limits)}.".replace("  ", " ")


def differences(path, **options):
    """The header, the checks that both have, and each difference: its subject, without and with a model."""
    with quiet():
        rules = sodagen.suite(path, no_llm=True, no_catalog=True, **options).suite
        model = sodagen.suite(path, require_llm=True, no_catalog=True, **options).suite
    found = [
        (f"Column {name}", "its values may be shown", "hidden as personal") for name in model.hidden_by_model
    ]
    found += [(f"The label of column {name}", name, label) for name, label in model.labels.items()]
    before, after = ({check.key: check for check in suite.checks} for suite in (rules, model))
    common = []
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old and new and (old.metric, old.limits) == (new.metric, new.limits):
            common.append(new.name if old.name == new.name else f"{old.name} / {new.name}")
        else:
            subject = f"A check on {', '.join((old or new).columns) or 'the table'}"
            found.append((subject, *(described(one) if one else ABSENT for one in (old, new))))
    return next(rules.header()), common, found
