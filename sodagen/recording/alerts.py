"""Delivers what waits in the store: alerts to their routes, and results to the catalog."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sodagen.common.progress import remark
from sodagen.common.text import counted
from sodagen.errors import InputError, ServiceError, SodagenError
from sodagen.recording.publishing import NoSuchTable, Publication, publish
from sodagen.recording.services import Service
from sodagen.recording.status import Status, TableStatus
from sodagen.recording.store import outbox
from sodagen.recording.store.database import Store
from sodagen.recording.store.outbox import CATALOG, Alert, Routes
from sodagen.recording.store.sheets import sheets_of
from sodagen.reports.sheets import as_xlsx
from sodagen.settings.loading import load_settings
from sodagen.settings.model import DEFAULT_ROUTE, Settings

LATER, NO_STORE = "The next run will try again.", "There is no store to keep it in."
AGAIN = "To publish them, run those periods again."


def routes_of(settings: Settings) -> Routes:
    routes = ({DEFAULT_ROUTE: "warn"} if DEFAULT_ROUTE in settings.alert_urls else {}) | {
        name.lower(): level for name, level in settings.alerts.items()
    }
    return {name: level for name, level in routes.items() if level != "off"}


def deliver(store: Store, settings: Settings) -> list[str]:
    """Gives what could not be delivered. That stays in the store for the next run, unless it says not."""
    problems, claimed = list[str](), outbox.claim(store)
    results = claimed.pop(CATALOG, [])
    for route, waiting in claimed.items():
        sent, problem = _send(route, waiting, store, settings)
        outbox.settle(store, waiting[:sent], sent=True)
        outbox.settle(store, waiting[sent:], sent=False)
        problems += [f"{problem} {LATER}"] if problem else []
    return _told([*problems, *(_publish(results, store, settings) if results else ())])


def deliver_now(
    alerts: Sequence[Alert], publications: Sequence[Publication], settings: Settings
) -> list[str]:
    """What no store keeps gets one try."""
    routes = dict.fromkeys(alert.route for alert in alerts)
    problems = [
        _send(route, [one for one in alerts if one.route == route], None, settings)[1] for route in routes
    ]
    errors = publish(publications, settings) if publications else ()
    problems += [f"Results were not published: {error}" for error in errors if error]
    return _told(f"{problem} {NO_STORE}" for problem in problems if problem)


def send_digests(status: Status, options: Mapping[str, Any]) -> None:
    """Each route hears of its own tables. On-call services get none, and `fail` routes only bad news."""
    settings, by_route = load_settings(**options), dict[tuple[str, str], list[TableStatus]]()
    for table in status.tables:
        for pair in routes_of(load_settings(table.table, **options)).items():
            by_route.setdefault(pair, []).append(table)
    if not by_route:
        raise InputError("There is no route to send it to. Set SODAGEN_ALERT_URL.")
    problems = []
    for (route, mildest), tables in by_route.items():
        own = status if len(tables) == len(status.tables) else Status(tuple(tables), ())
        level = "fail" if own.exit_code else "warn" if own.state == "warn" else "solved"
        try:
            if (own.exit_code or mildest == "warn") and not (service := Service(route, settings)).is_on_call:
                service.send_digest(level, str(own))
        except (SodagenError, OSError) as error:
            problems.append(f"The status was not delivered to {route}: {str(error).rstrip('.')}.")
    if problems:
        raise ServiceError(" ".join(problems))


def _told(problems: Iterable[str]) -> list[str]:
    for problem in (distinct := list(dict.fromkeys(problems))):
        remark(problem)
    return distinct


def _publish(results: Sequence[Alert], store: Store, settings: Settings) -> list[str]:
    problems = []
    errors = publish([Publication.model_validate_json(one.text) for one in results], settings)
    for waiting, error in zip(results, errors, strict=True):
        if isinstance(error, NoSuchTable):
            outbox.give_up(store, waiting)
            problems.append(f"Results were not published, and do not wait: {error} {AGAIN}")
        else:
            outbox.settle(store, [waiting], sent=not error)
            problems += [f"Results were not published: {error} {LATER}"] if error else []
    if old := outbox.give_up_old_results(store):
        problems.append(
            f"The results of {counted(old, 'period')} have waited {outbox.CATALOG_WAIT.days} days "
            f"for the catalog, and wait no longer. {AGAIN}"
        )
    return problems


def _send(route: str, waiting: Sequence[Alert], store: Store | None, settings: Settings) -> tuple[int, str]:
    """How many were sent, and why not all. They go in order, so that no alert closes before it opens."""
    sent = 0
    try:
        service = Service(route, settings)
        if not service.keeps_alerts_open:
            if told := [alert for alert in waiting if alert.text]:
                _send_together(service, told, store)
            return len(waiting), ""
        for alert in waiting:
            for event in alert.events:
                service.send_event(event)
            sent += 1
    except (SodagenError, OSError) as error:
        return sent, f"The alert to {route} was not delivered: {str(error).rstrip('.')}."
    return sent, ""


def _send_together(service: Service, waiting: Sequence[Alert], store: Store | None) -> None:
    flagged = [alert.run_id for alert in waiting if alert.run_id and alert.level != "solved"]
    if not (service.is_mail and store and flagged):
        return service.send_together(waiting, None)
    with TemporaryDirectory(prefix="sodagen-") as folder:
        (report := Path(folder, "report.xlsx")).write_bytes(as_xlsx(sheets_of(store, flagged)))
        return service.send_together(waiting, report)
