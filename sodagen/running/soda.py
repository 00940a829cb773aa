"""Real Soda, as a subprocess. Soda 3 and 4 are one distribution, so each has an environment of its own."""

import json
import os
import re
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from importlib.metadata import distribution, requires
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, Literal, Self

from uv import find_uv_bin

from sodagen.checks.grains import period_text
from sodagen.errors import ServiceError
from sodagen.formats.soda_file import SodaFile
from sodagen.running.package_index import uv_variables
from sodagen.settings.model import Settings

# The DuckDB that Soda 3 pins has no wheel for later versions.
PYTHONS = {3: ">=3.10,<3.13", 4: ">=3.10,<3.14"}
OWN_DATA_SOURCES = distribution("sodagen").locate_file("soda/data_sources")


@dataclass(frozen=True)
class Scanned:
    name: str
    outcome: Literal["pass", "warn", "fail", "skipped"]
    value: float | None
    detail: str = ""  # of a schema check


@dataclass(frozen=True)
class Scan:
    results: tuple[Scanned, ...]
    errors: tuple[str, ...]


class Soda:
    """One process serves any number of scans."""

    def __init__(self, version: int, settings: Settings, packages: Sequence[str] = ()) -> None:
        self._version, self._seconds = version, settings.scan_seconds
        self._folder = TemporaryDirectory(prefix="sodagen-")
        self._log = TemporaryFile("w+", encoding="utf-8", errors="replace")  # noqa: SIM115
        *program, python = python_for(version, settings, packages)
        # uv asks the package index even when it has Soda, so its cache is tried first.
        self._commands = [[*program, "--offline", python], [*program, python]] if program else [[python]]
        self._is_fetched = bool(program)
        self._start()

    def _start(self) -> None:
        # In Soda 3 an environment variable beats a variable that is passed.
        environment = {k: v for k, v in os.environ.items() if not re.match("CHECK_DATE$|NOW$|SODAGEN_", k)}
        environment |= uv_variables() if self._is_fetched else {}
        environment["TZ"] = "UTC"  # some drivers give the session the local zone
        environment["TMPDIR"] = self._folder.name  # so that what a killed Soda leaves is removed too
        worker = Path(__file__).with_name("worker.py")
        command = [*self._commands.pop(0), "-I", str(worker), str(self._version), str(OWN_DATA_SOURCES)]
        self._is_ready = False
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                cwd=self._folder.name,
                env=environment,
                text=True,
            )
        except OSError as error:
            raise ServiceError(f"Cannot start {command[0]}: {error.strerror}. {self._way_out}") from None

    @property
    def _way_out(self) -> str:
        return f"Set SODAGEN_SODA{self._version}_PYTHON to a Python that has Soda {self._version}."

    def scan(self, file: SodaFile, data: Mapping[str, Any], period: date | None) -> Scan:
        """`data` has `parquet`, a list of [schema, table, path], or `connection`, Soda's own keys."""
        variables = {"CHECK_DATE": period_text(period)} if period else {}
        reply = self._ask({"text": file.text, "dataset": file.dataset, "variables": variables, **data})
        return Scan(tuple(Scanned(*check) for check in reply["checks"]), tuple(reply["errors"]))

    def release(self) -> str:
        return str(self._ask({})["release"])

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None or (not self._is_ready and bool(self._commands))

    def _ask(self, request: Mapping[str, Any]) -> Any:
        late = threading.Event()

        def stop() -> None:
            late.set()
            self._process.terminate()

        timer = threading.Timer(self._seconds, stop)
        timer.daemon = True  # or a signal that comes just now would leave the program waiting for it
        timer.start()
        try:
            while not self._is_ready:
                self._is_ready = bool(self._reply())
                if self._is_ready or late.is_set() or not self._commands:
                    break
                self._process.communicate()
                self._start()
            print(json.dumps(request), file=self._process.stdin, flush=True)
            return json.loads(self._reply())
        except (OSError, ValueError):
            if late.is_set():
                raise ServiceError(
                    f"Soda ran for more than {self._seconds:g} s. Raise SODAGEN_SCAN_SECONDS."
                ) from None
            self._log.seek(0)
            last = (log := self._log.read().strip()).rpartition("\n")[2]
            if self._is_fetched and not self._is_ready and "Traceback" not in log:
                cause = " ".join(re.sub(r"[×╰─▶├│]|(?<=://)[^/\s]*@", " ", log).split())[-300:]
                raise ServiceError(
                    f"Cannot fetch Soda {self._version} from the package index, so no data was checked. "
                    f"Check pip's index and the network. {self._way_out} uv says: {cause}"
                ) from None
            raise ServiceError(f"Soda {self._version} did not run: {last} {self._way_out}") from None
        finally:
            timer.cancel()

    def _reply(self) -> str:
        assert self._process.stdout
        return str(self._process.stdout.readline())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        with suppress(OSError):  # what could not be sent to a dead process is sent again on closing
            self._process.communicate()
        self._log.close()
        self._folder.cleanup()


def python_for(version: int, settings: Settings, packages: Sequence[str] = ()) -> list[str]:
    if own := settings.soda3_python if version == 3 else settings.soda4_python:
        return [str(own.absolute())]
    extra = [
        line.partition(";")[0]
        for line in requires("sodagen") or ()
        if f"soda{version}" in line.partition(";")[2]
    ]
    isolated = ["run", "--quiet", "--no-project", "--isolated", "--python", PYTHONS[version]]
    return [
        find_uv_bin(),
        *isolated,
        *(f"--with={package.strip()}" for package in (*extra, *packages)),
        "python",
    ]
