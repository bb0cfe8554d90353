"""Turns made of real edits and commands, for undo to take back."""

import asyncio

from agent.model.entries import UserEntry
from tests.support.basics import wait_for

FILES = {"a.txt": "1\n2\n3\n4\n5\n", "d/b.txt": "b\n", "run": "true\n", ".gitignore": "*.log\nbuild/\n"}


def state(root):
    paths = (path for path in root.rglob("*") if ".git" not in path.parts)
    return {
        str(path.relative_to(root)): (
            path.lstat().st_mode,
            path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in paths
    }


async def turn(bench, *steps):
    """Each step is a command, the arguments of an edit, or something that the user does meanwhile."""
    conversation = bench.context.conversation
    with conversation.taking_turn(f"turn {len(conversation.turns) + 1}"):
        conversation.add(UserEntry(conversation.turn.prompt, "go"))
        for step in steps:
            if callable(step):
                await asyncio.to_thread(step)
            elif isinstance(step, str):
                assert (await bench.call("run_command", command=step)).ok
            else:
                assert (await bench.call("edit", path=step[0], old=step[1], new=step[2])).ok
        await bench.agent.recorder.end_turn()


def later(project, command):
    """A command that goes on in the background, and a function that lets it take its next step."""
    cue = project.parent / "cue"

    def step():
        cue.touch()
        wait_for(lambda: not cue.exists())

    return f"while :; do if [ -e ../cue ]; then {command}; rm ../cue; fi; sleep 0.02; done &", step
