"""One route's service, through Apprise."""

import re
import threading
from collections.abc import Callable, Sequence
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from sodagen.errors import InputError, ServiceError, missing_extra
from sodagen.recording.store.outbox import LEVELS, Alert, Event
from sodagen.settings.model import ALERT_PREFIX, Settings

TITLES = {"fail": "checks failed", "warn": "warnings", "solved": "incidents solved"}
TYPES = {"fail": "failure", "warn": "warning", "solved": "success"}
LONGEST_MESSAGE = 3500  # Telegram takes 4,096 characters
SEND_SECONDS = 60
MAIL = "(?i)mail|smtp|send(grid|pulse)|office 365|postmark|sparkpost|brevo|resend"
# What Apprise's plugins call the key by which a service tells one open alert from another.
KEY_NAMES = ("dedup", "entity_id", "alias", "external_id", "thirdparty")
# Each message there is a new event, unless it has a key and the URL says `action=map`.
PAGERS = ("Pager Duty", "PagerTree", "SIGNL4", "Spike.sh", "Squadcast", "Better Stack", "xMatters")
# What chat services would turn into a mention or a link.
MARKUP = re.compile(r"<(?=[!@#]|\w+:)|@(?=channel|here|everyone|all\b)|\](?=\()")


class Service:
    """What cannot be sent raises an error, whose text goes on from "was not delivered"."""

    def __init__(self, route: str, settings: Settings) -> None:
        self._variable = f"{ALERT_PREFIX}{route.upper()}"
        if route not in settings.alert_urls:
            raise InputError(f"{self._variable} is not set")
        self._url = settings.alert_urls[route].get_secret_value().strip()
        self._plugin = self._new_plugin()
        self._key_name = next((name for name in KEY_NAMES if hasattr(self._plugin, name)), None)

    def _new_plugin(self) -> Any:
        with missing_extra("alerts"):
            import apprise

        # Under its own time limit it would send from a thread that keeps the program from ending.
        has_limit = "service_timeout" in signature(apprise.AppriseAsset).parameters
        options: dict[str, Any] = {"service_timeout": 0} if has_limit else {}
        asset = apprise.AppriseAsset(async_mode=False, **options)
        if not (plugin := apprise.Apprise.instantiate(self._url, asset=asset)):
            raise InputError(f"{self._variable} is not a URL that Apprise knows")
        return plugin

    @property
    def keeps_alerts_open(self) -> bool:
        return bool(self._key_name)

    @property
    def is_mail(self) -> bool:
        return bool(re.search(MAIL, str(self._plugin.service_name)) and self._plugin.attachment_support)

    def send_together(self, alerts: Sequence[Alert], attachment: Path | None) -> None:
        if str(self._plugin.service_name) in PAGERS:
            alerts = [alert for alert in alerts if alert.level != "solved"]
        # The worst first, in case the message has to be cut.
        if alerts := sorted(alerts, key=lambda alert: LEVELS.index(alert.level)):
            level, body = alerts[0].level, "\n\n".join(alert.text for alert in alerts)
            self._notify(self._plugin, level, TITLES[level], body, attachment)

    @property
    def is_on_call(self) -> bool:
        return self.keeps_alerts_open or str(self._plugin.service_name) in PAGERS

    def send_digest(self, level: str, text: str) -> None:
        self._notify(self._plugin, level, "status", text)

    def send_event(self, event: Event) -> None:
        """It opens, updates or closes the alert that has its key."""
        assert self._key_name
        plugin = self._new_plugin()  # as one remembers what it has delivered
        setattr(plugin, self._key_name, event.key)
        if event.level == "solved" and getattr(plugin, "action", None) != "map":
            return  # it would page somebody for good news
        if event.level == "solved" and self._key_name == "alias":
            self._in_time(lambda: _close_by_alias(plugin, event))
        else:
            self._notify(plugin, event.level, event.subject, event.text)

    def _notify(self, plugin: Any, level: str, title: str, body: str, attachment: Path | None = None) -> None:
        import apprise

        # Apprise passes a message on as it is, and some services drop one that is too long.
        room = max(60, min(LONGEST_MESSAGE, plugin.body_maxlen - 100))
        if len(body) > room and not self.is_mail:
            body = f"{body[:room]}…\nand more: see `sodagen incidents`"
        self._in_time(
            lambda: apprise.Apprise(plugin).notify(
                MARKUP.sub(r"\g<0> ", body),
                MARKUP.sub(r"\g<0> ", f"sodagen: {title}"),
                apprise.NotifyType(TYPES[level]),
                body_format=apprise.NotifyFormat.TEXT,
                attach=str(attachment) if attachment else None,
            )
        )

    def _in_time(self, send: Callable[[], object]) -> None:
        """Apprise times each read, so a server that drips its reply would never time out."""
        sent: list[object] = []
        sender = threading.Thread(target=lambda: sent.append(send()), daemon=True)
        sender.start()
        sender.join(SEND_SECONDS)
        if sender.is_alive():
            raise ServiceError(f"the service at {self._variable} did not answer in {SEND_SECONDS:g} s")
        if not any(sent):
            raise ServiceError(f"the service at {self._variable} refused it or could not be reached")


def _close_by_alias(plugin: Any, event: Event) -> bool:
    """For Opsgenie and Jira, where Apprise closes only what it remembers opening, and else sends nothing."""
    import requests

    addresses = getattr(import_module(type(plugin).__module__), f"{plugin.service_name}_API_LOOKUP".upper())
    try:
        return requests.post(
            f"{addresses[plugin.region_name]}/{event.key}/close",
            params={"identifierType": "alias"},
            json={"source": "sodagen", "note": event.text},
            headers={"Authorization": f"GenieKey {plugin.apikey}"},
            verify=plugin.verify_certificate,
            timeout=plugin.request_timeout,
            allow_redirects=False,
        ).status_code in (200, 202)
    except requests.RequestException:
        return False
