"""Tests that need LLVM or a browser skip for users without them, and never in CI."""

import os
import shutil

import pytest

from amdgpu_ra import llvm

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
NEEDS = {
    "llvm": (llvm.available, "needs llc and clang 22, on PATH or in $AMDGPU_RA_LLVM"),
    "browser": (lambda: any(map(shutil.which, BROWSERS)), "needs Chromium on PATH"),
}


def pytest_runtest_setup(item):
    for marker, (is_met, reason) in NEEDS.items():
        if item.get_closest_marker(marker) and not is_met():
            if os.environ.get("CI"):
                pytest.fail(reason)
            pytest.skip(reason)
