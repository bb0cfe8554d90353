"""What masking hides in repositories that hold no real secret, and what it costs a tool call beside `git status`.

usage: python -m bench.masks FOLDER...

Each tracked, ordinary text file is masked, and each line that changes is printed for a person to judge.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from agent.policy.secrets.masker import Masker
from common.git import Git
from common.secret_files import is_secret

ROUNDS = 9
RESULT_CHARACTERS = 50_000


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def texts_in(root):
    for name in Git(root).names("ls-files", "-z"):
        if not is_secret(name) and (root / name).is_file() and b"\0" not in (content := (root / name).read_bytes()):
            yield name, content.decode(errors="replace")


def measure(root):
    masker = Masker(root)
    first = seconds(masker.refresh)
    files = lines = changed = 0
    sample = ""
    for name, text in texts_in(root):
        files, lines, sample = files + 1, lines + text.count("\n"), (sample + text)[:RESULT_CHARACTERS]
        for number, (old, new) in enumerate(zip(text.split("\n"), masker.mask(text).split("\n"), strict=True), 1):
            if old != new:
                changed += 1
                print(f"  {name}:{number}: {new.strip()[:120]}")

    def call():
        masker.refresh()
        masker.mask(sample)

    def status():
        subprocess.run(["git", "--no-optional-locks", "status"], cwd=root, capture_output=True, check=True)

    ours, peer = (statistics.median(seconds(work) for _ in range(ROUNDS)) for work in (call, status))
    print(f"{root.name}: {changed} of {lines:,} lines masked, in {files:,} files")
    print(f"  a call: {ours * 1000:.1f} ms, {ours / peer:.2f} of git status. The first: {first * 1000:.0f} ms")


if __name__ == "__main__":
    for folder in sys.argv[1:] or sys.exit(__doc__):
        measure(Path(folder).resolve())
