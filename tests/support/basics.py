"""Small helpers that tests of every part use."""

import asyncio
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

# `make test-installed` points this at a copy installed outside the checkout.
WTERM = os.environ.get("TESTED_WTERM") or str(Path(sys.executable).with_name("wterm"))


def needs(*programs):
    """Skip a test where a system program is missing."""
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def git(root, *words):
    return subprocess.run(["git", *words], cwd=root, check=True, capture_output=True, text=True).stdout


def run_wterm(*words, cwd, input="", **options):
    return subprocess.run(
        [WTERM, *map(str, words)], cwd=cwd, input=input, capture_output=True, text=True, timeout=150, **options
    )


def wait_for(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


async def until(condition, seconds=60):
    """`wait_for`, for tests on an event loop."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.01)
    return value
