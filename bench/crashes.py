"""Kills a process that commits change sets of 40 files, at random moments, and checks that each is whole or absent.

usage: python -m bench.crashes [KILLS]
"""

import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

from agent.changes.commit import commit, recover
from agent.protocol.changes import FileChange


def commit_forever(files: list[Path]) -> None:
    while True:
        before, after = files[0].read_bytes(), random.randbytes(8) * random.randint(1, 5000)
        commit([FileChange(str(path), before, after) for path in files])


def main(kills: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = f"{folder}/data"
        root = Path(folder, "project").resolve()
        root.mkdir()
        files = [root / f"file{number:02}" for number in range(40)]
        for path in files:
            path.write_bytes(b"first")
        os.link(files[7], root.parent / "twin")  # this one is written in place
        cut_short = faults = 0
        for _ in range(kills):
            if not (child := os.fork()):
                try:
                    commit_forever(files)
                finally:
                    os._exit(1)
            time.sleep(random.uniform(0, 0.2))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            cut_short += len({path.read_bytes() for path in files}) > 1
            recover()
            faults += len({path.read_bytes() for path in files}) > 1 or sorted(root.iterdir()) != files
    print(f"{kills} kills; {cut_short} left a change set half done; after recovery, {faults} did")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
