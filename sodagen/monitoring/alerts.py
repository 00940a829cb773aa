"""Sends what waits in the store through Apprise: one message for each route."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sodagen.common.progress import remark
from sodagen.errors import SodagenError, missing_extra
from sodagen.monitoring.publishing import Publication, publish
from sodagen.monitoring.store.database import Store
from sodagen.monitoring.store.outbox import CATALOG, Routes, claim, settle
from sodagen.monitoring.store.overview import sheets_of
from sodagen.reports.sheets import as_xlsx
from sodagen.settings.model import ALERT_PREFIX, DEFAULT_ROUTE, Settings

TITLES = {"fail": "checks failed", "warn": "warnings", "solved": "incidents solved"}
TYPES = {"fail": "failure", "warn": "warning", "solved": "success"}
LONGEST_MESSAGE = 3500  # Telegram takes 4,096 characters
MAIL = "(?i)mail|smtp|send(grid|pulse)|office 365|postmark|sparkpost|brevo|resend"
PAGERS = ("Pager Duty", "PagerTree", "SIGNL4", "Spike.sh", "Squadcast")
# What chat services would turn into a mention or a link.
MARKUP = re.compile(r"<(?=[!@#]|\w+:)|@(?=channel|here|everyone|all\b)|\](?=\()")


def routes_of(settings: Settings) -> Routes:
    routes = ({DEFAULT_ROUTE: "warn"} if DEFAULT_ROUTE in settings.alert_urls else {}) | {
        name.lower(): level for name, level in settings.alerts.items()
    }
    return {name: level for name, level in routes.items() if level != "off"}


def deliver(store: Store, settings: Settings) -> list[str]:
    """Gives what could not be delivered. That stays in the store, for the next run."""
    undelivered = []
    claimed = claim(store)
    results = claimed.pop(CATALOG, [])
    for route, waiting in claimed.items():
        try:
            problem = _send(route, waiting, store, settings)
        except SodagenError as error:
            problem = str(error).rstrip(".")
        settle(store, waiting, sent=not problem)
        if problem:
            remark(
                message := f"The alert to {route} was not delivered: {problem}. The next run will try again."
            )
            undelivered.append(message)
    problems = (
        list(publish([Publication.model_validate_json(row.text) for row in results], settings))
        if results
        else []
    )
    for row, problem in zip(results, problems, strict=True):
        settle(store, [row], sent=not problem)
    return undelivered + unpublished(problems, "The next run will try again.")


def unpublished(problems: Iterable[str | None], outlook: str) -> list[str]:
    messages = [f"Results were not published: {one} {outlook}" for one in dict.fromkeys(problems) if one]
    for message in messages:
        remark(message)
    return messages


def _send(route: str, waiting: Sequence[Any], store: Store, settings: Settings) -> str | None:
    variable = f"{ALERT_PREFIX}{route.upper()}"
    if route not in settings.alert_urls:
        return f"{variable} is not set"
    with missing_extra("alerts"):
        import apprise

    if not (service := apprise.Apprise.instantiate(settings.alert_urls[route].get_secret_value().strip())):
        return f"{variable} is not a URL that Apprise knows"
    # Each message is a new event there, which would page somebody for good news.
    if service.service_name in PAGERS and not (waiting := [row for row in waiting if row.level != "solved"]):
        return None
    level = next(level for level in TITLES if any(row.level == level for row in waiting))
    # The worst first, in case the message has to be cut.
    body = "\n\n".join(row.text for row in sorted(waiting, key=lambda row: list(TITLES).index(row.level)))
    is_mail = bool(re.search(MAIL, str(service.service_name))) and service.attachment_support
    # Apprise passes a message on as it is, and some services drop one that is too long.
    room = max(60, min(LONGEST_MESSAGE, service.body_maxlen - 100))
    if len(body) > room and not is_mail:
        body = f"{body[:room]}…\nand more: see `sodagen incidents`"
    with TemporaryDirectory(prefix="sodagen-") as folder:
        report = Path(folder, "report.xlsx")
        flagged = [row.run_id for row in waiting if row.level != "solved"]
        if is_mail and flagged:
            report.write_bytes(as_xlsx(sheets_of(store, flagged)))
        sent = apprise.Apprise(service).notify(
            MARKUP.sub(r"\g<0> ", body),
            f"sodagen: {TITLES[level]}",
            apprise.NotifyType(TYPES[level]),
            body_format=apprise.NotifyFormat.TEXT,
            attach=str(report) if report.exists() else None,
        )
    return None if sent else f"the service at {variable} refused it or could not be reached"
