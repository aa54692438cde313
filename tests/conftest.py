"""Tests that need LLVM or a browser skip for users without them, and never in CI."""

import os
import shutil

import pytest

NEEDS = {
    "llvm": (("llc-22",), "needs LLVM 22: llc-22 is not on PATH"),
    "browser": (("chromium", "chromium-browser", "google-chrome"), "needs Chromium on PATH"),
}


def pytest_runtest_setup(item):
    for marker, (programs, reason) in NEEDS.items():
        if item.get_closest_marker(marker) and not any(map(shutil.which, programs)):
            if os.environ.get("CI"):
                pytest.fail(reason)
            pytest.skip(reason)
