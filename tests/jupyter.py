"""Starts a real JupyterLab, on a local address with its token on, and drives it in Chromium.

with lab(tmp_path) as session:
    page = session.run(["import amdgpu_ra as ra", "ra.step(...)"])
    page.locator(".ra-stepper").screenshot(path="stepper.png")
    assert not session.errors
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import Browser, Page, sync_playwright

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
TIMEOUT_MS = 120_000
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    # Cells out of sight are drawn too, so that a test can find them.
    "notebook-extension/tracker": {"windowingMode": "none"},
}
# Only instructors install nbgrader, so it is switched off to give a learner's JupyterLab.
_NBGRADER = ("formgrader", "validate_assignment", "assignment_list", "course_list")
_CONFIG = {
    "labconfig/page_config.json": {"disabledExtensions": {"@jupyter/nbgrader": True}},
    "jupyter_server_config.json": {
        "ServerApp": {
            "jpserver_extensions": {f"nbgrader.server_extensions.{n}": False for n in _NBGRADER}
        }
    },
}


@contextmanager
def chromium() -> Iterator[Browser]:
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()


class Lab:
    """`errors` collects the page's uncaught exceptions, and `console` what it logs as errors."""

    def __init__(self, folder: Path, url: str, token: str, page: Page) -> None:
        self.folder, self.page, self._url, self._token = folder, page, url, token
        self.errors: list[str] = []
        self.console: list[str] = []
        page.set_default_timeout(TIMEOUT_MS)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda m: self.console.append(m.text) if m.type == "error" else None)

    def open(self, name: str) -> Page:
        """Open a notebook of the folder, alone, and wait for its kernel."""
        workspace = f"lab/workspaces/{secrets.token_hex(4)}"
        self.page.goto(f"{self._url}{workspace}/tree/{quote(name)}?token={self._token}")
        self.page.wait_for_function(
            """() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel
                ?.status === "idle" && !document.querySelector("#jupyterlab-splash")"""
        )
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        return self.page

    def command(self, name: str, **arguments: object) -> None:
        """Run one of JupyterLab's commands, and wait for it."""
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }"
        self.page.evaluate(script, [name, arguments])

    def run_all(self) -> None:
        """Run the open notebook to its end. A cell that raises is an `AssertionError`."""
        self.command("notebook:run-all-cells")
        failures = self.page.locator(".jp-OutputArea-output:has-text('Traceback (most recent')")
        assert not failures.count(), failures.first.inner_text()

    def run(self, cells: Sequence[str]) -> Page:
        """Make a notebook of these code cells, open it and run it."""
        blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        notebook = {
            "cells": [blank | {"id": f"c{at}", "source": code} for at, code in enumerate(cells)],
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
            "nbformat": 4,
            "nbformat_minor": 5,
        }
        name = f"scratch-{len(list(self.folder.glob('scratch-*')))}.ipynb"
        (self.folder / name).write_text(json.dumps(notebook))
        self.open(name)
        self.run_all()
        return self.page

    def theme(self, name: str) -> None:
        """`Light` or `Dark`."""
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


@contextmanager
def lab(folder: Path, width: int = 1100, height: int = 1000, scale: float = 1) -> Iterator[Lab]:
    """Serve `folder`. The default width leaves a cell's output about 900 pixels."""
    token = secrets.token_hex(16)
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        files = {f"settings/@jupyterlab/{k}.jupyterlab-settings": v for k, v in _SETTINGS.items()}
        for name, values in (files | {f"config/{k}": v for k, v in _CONFIG.items()}).items():
            path = home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        with (home / "log").open("w") as log:
            server = subprocess.Popen(
                _command(folder), env=_environment(home, token), stdout=log, stderr=log
            )
        try:
            with chromium() as browser:
                page = browser.new_page(
                    viewport={"width": width, "height": height}, device_scale_factor=scale
                )
                yield Lab(folder, _url(server, home), token, page)
        finally:
            server.terminate()
            try:
                server.wait(20)
            except subprocess.TimeoutExpired:
                server.kill()
                server.wait()


def _command(folder: Path) -> list[str]:
    return [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1", "--port=0"),
        f"--ServerApp.root_dir={folder}",
        "--MappingKernelManager.transport_encryption=auto",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        *["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]


def _environment(home: Path, token: str) -> dict[str, str]:
    """Nothing of the user's own Jupyter is read or changed."""
    folders = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    return os.environ | {k: str(home / v) for k, v in folders.items()} | {"JUPYTER_TOKEN": token}


def _url(server: subprocess.Popen[bytes], home: Path) -> str:
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while server.poll() is None and time.monotonic() < deadline:
        for path in home.glob("runtime/jpserver-*.json"):
            if (text := path.read_text()).endswith("}"):
                return str(json.loads(text)["url"])
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")
