"""Real JupyterLab, on loopback, and what a page looks like in Chromium."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx
import pytest
from servers import free_port


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


def is_legible(element, theme):
    """Dark on light, or light on dark."""
    colours = element.evaluate("e => [getComputedStyle(e).color, getComputedStyle(e).backgroundColor]")
    ink, paper = (sum(map(int, re.findall(r"\d+", colour)[:3])) for colour in colours)
    return (paper - ink if theme == "light" else ink - paper) > 450


def fits_a_phone(page):
    """Nothing makes the page itself scroll sideways. It leaves the page at that width."""
    page.set_viewport_size({"width": 360, "height": 4000})
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    page.screenshot()  # so that all of it is laid out
    return page.evaluate("document.documentElement.scrollWidth <= 360")


@contextmanager
def jupyterlab(folder, theme):
    """Gives the address of a notebook, by its name. Nothing of the user's settings is read, or fetched."""
    port, token, home = free_port(), uuid4().hex, folder / ".jupyter"
    settings = home / "lab" / "user-settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True)
    (settings / "themes.jupyterlab-settings").write_text(f'{{"theme": "JupyterLab {theme.title()}"}}')
    (settings / "notification.jupyterlab-settings").write_text(
        '{"fetchNews": "false", "checkForUpdates": false}'
    )
    command = [
        *(
            sys.executable,
            "-m",
            "jupyterlab",
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            f"--port={port}",
        ),
        *(
            f"--IdentityProvider.token={token}",
            "--expose-app-in-browser",
            "--LabApp.extension_manager=readonly",
        ),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    own = {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    with subprocess.Popen(command, cwd=folder, env=os.environ | own, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                assert server.poll() is None
                with suppress(httpx.HTTPError):
                    httpx.get(f"http://127.0.0.1:{port}/api", trust_env=False)
                    break
                time.sleep(0.1)
            yield lambda name: f"http://127.0.0.1:{port}/lab/tree/{name}?token={token}"
        finally:
            server.terminate()
