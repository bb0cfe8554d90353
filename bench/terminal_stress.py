"""Rough handling of the terminal. After each trial the shell must answer and no error may have been logged.

python -m bench.terminal_stress [gigabyte] [noise] [long_line] [resizes] [panes] [monkey]
"""

import random
import sys
import time
from pathlib import Path

from bench.terminal import scratch_home, write_floods, wterm
from tests.support.outer import LEADER, Outer


def finish(outer: Outer, command: str) -> None:
    outer.send(f"{command}; printf '\\ec'; echo end$((1 + 1))\r")
    outer.until("end2", 600)


def gigabyte(outer: Outer, home: Path) -> None:
    files = " ".join(map(str, write_floods(home)))
    outer.send(f"for n in $(seq 16); do cat {files}; done; echo; echo end$((1 + 1))\r")
    outer.until("end2", 600)


def noise(outer: Outer, home: Path) -> None:
    (home / "noise").write_bytes(random.Random(1).randbytes(100_000_000))
    # Some of it reads as queries. Their answers are taken off the input, or the shell would run them.
    finish(outer, "stty -echo -icanon; cat noise; while read -t 0.3 -n 4096; do :; done; stty sane")


def long_line(outer: Outer, home: Path) -> None:
    outer.send("head -c 50000000 /dev/zero | tr '\\0' x; echo end$((1 + 1))\r")
    outer.until("end2", 600)
    outer.send(LEADER, "/xx\rV", "y", LEADER, "u")
    outer.until("No link")


def resizes(outer: Outer, home: Path) -> None:
    chance = random.Random(2)
    outer.send("seq -s ' ' 300000\r", LEADER, "|", "seq 5000000\r", LEADER, "-")
    for _ in range(1000):
        outer.resize(chance.randint(2, 250), chance.randint(1, 70))
        outer.idle(0.003)
    outer.resize(200, 50)


def panes(outer: Outer, home: Path) -> None:
    for number in range(1, 30):
        outer.send(LEADER, "c|-"[number % 3], f"seq 30000; echo pane$(({number}))\r")
        outer.until(f"pane{number}")


def monkey(outer: Outer, home: Path) -> None:
    """The window's own keys and the mouse, at random. With no PATH, what reaches a shell runs nothing."""
    (home / ".bashrc").write_text("PS1='RDY> '; PATH=; printf '%s a.b\\n' {1..200}\n")
    outer.send(". ~/.bashrc\r")
    chance = random.Random(3)
    keys = [*"|-oz.cnp123,byY[/]uhm?T", "\x1b[A", "\x1b[D", "\x1b[1;2C", "\x1b[5~"]
    for _ in range(600):
        outer.send(LEADER, chance.choice(keys), *chance.choices("jkvVwbnN[]gG$ey\r", k=chance.randrange(4)), "\x03")
        place = chance.randrange(200), chance.randrange(50)
        outer.mouse(*place, code=chance.choice([0, 0, 1, 2, 32, 64, 65]), released=chance.random() < 0.4)
        outer.idle(0.02)
    for _ in range(3):  # out of whatever dialog is open
        outer.send("\x03")
        outer.idle(0.5)


TRIALS = {trial.__name__: trial for trial in (gigabyte, noise, long_line, resizes, panes, monkey)}


def main() -> None:
    for name in sys.argv[1:] or TRIALS:
        with scratch_home() as home, wterm(home) as outer:
            outer.ready()
            started = time.monotonic()
            TRIALS[name](outer, home)
            outer.send(LEADER, "cecho alive$((1 + 1))\r")
            outer.until("alive2")
            memory = outer.window.memory_info().rss / 1e6
            print(f"{name:10}{time.monotonic() - started:6.1f} s {memory:6.0f} MB", flush=True)
            if (log := home / ".local/state/wterm/window.log").exists():
                sys.exit(log.read_text())


if __name__ == "__main__":
    main()
