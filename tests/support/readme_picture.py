"""Takes the README's picture: the real program in a PTY, with a scripted model."""

import os
import sys
import tempfile
from pathlib import Path

from tests.support.basics import git, write_files
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, Outer

FILES = {
    ".gitignore": "__pycache__\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\naddopts = "-p no:asyncio --tb=short"\n',
    "shop/__init__.py": "",
    "shop/prices.py": 'def total(prices, tax):\n    """The basket, with tax."""\n    return sum(prices) * tax\n',
    "tests/test_prices.py": """from shop.prices import total


def test_tax_is_added():
    assert total([10, 30], tax=0.5) == 60


def test_an_empty_basket_is_free():
    assert total([], tax=0.5) == 0
""",
}
SCRIPT = (
    Reply(calls=[("read_terminal", {}), ("search_codebase", {"query": "add tax to a basket"})]),
    Reply(calls=[("edit", {"path": "shop/prices.py", "old": "* tax", "new": "* (1 + tax)"})]),
    Reply(calls=[("run_command", {"command": "pytest -q", "rationale": "Check the fix"})]),
    "`total` returned the tax alone, not the basket plus tax (`shop/prices.py:3`). Both tests pass.",
)


def main(picture):
    with tempfile.TemporaryDirectory() as folder, ModelServer(*SCRIPT) as server:
        home = Path(folder).resolve()
        write_files(home, {".bashrc": r"PS1='\[\e[34m\]\w\[\e[0m\] $ '"} | {f"shop/{k}": v for k, v in FILES.items()})
        git(home / "shop", "init", "--initial-branch=main")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = server.env("anthropic") | {"HOME": home, "PATH": path, "WTERM_EMBEDDER": "none"}
        with Outer(cwd=home / "shop", env=env, columns=124, rows=27) as outer:
            outer.until(" menu")
            outer.send(AGENT)
            outer.until("Ask the agent")
            outer.send(AGENT, "ls\r", "pytest -q\r")
            outer.until("1 failed")
            outer.send(AGENT, "why did that fail? fix it\r")
            outer.until("y accept")
            outer.send("y")
            outer.until("Accepted")
            outer.until_gone("needs you")
            outer.screenshot(picture)


if __name__ == "__main__":
    main(sys.argv[1])
