"""The agent's commands, in real PTYs."""

import asyncio
import os

from agent.protocol.events import ToolFinished, ToolStarted
from agent.protocol.terminals import Keys, Launch
from tests.support.basics import until


async def started(app, script):
    app.link.emit(ToolStarted("call", "run_command", "the script", "execute", {}))
    launch = Launch(["sh", "-c", script], str(app.pane.root), dict(os.environ), "the script", "call")
    return await app.link.client.terminals.start(launch)


async def test_a_command_is_live_in_its_card_even_after_its_call(app):
    handle = await started(app, "echo listening; read x; echo got $x; exit 3")
    app.link.emit(ToolFinished("call", True, "still running"))
    await app.shows("● the script", "│ listening", "ctrl+t")
    await app.link.client.terminals.write(handle, Keys(text="it\n"))
    await app.shows("│ got it", "✗ the script exit 3")


async def test_the_user_takes_the_keyboard_and_gives_it_back(app):
    terminals, handle = app.link.client.terminals, await started(app, "read x")
    app.press("ctrl+t")
    await until(lambda: app.pane.programs)
    assert (await terminals.read(handle)).user_has_keyboard
    app.pane.closed.set()
    await until(lambda: not terminals.user_has_keyboard(handle))


async def test_a_hand_over_waits_for_the_user_to_leave_their_shell(app):
    handle = await started(app, "read x")
    app.shell.focus()
    await until(lambda: app.shell.has_focus)
    handing = asyncio.create_task(app.link.client.terminals.hand_over(handle, "Type the password"))
    await app.shows("Type the password", "ctrl+g to answer")
    assert not app.pane.programs
    app.focus_prompt()
    await until(lambda: app.pane.programs)
    assert "Type the password" in app.pane.programs[0][1]
    assert not handing.done()
    app.pane.closed.set()
    await handing


async def test_a_hand_over_is_withdrawn_when_the_command_ends(app):
    terminals, handle = app.link.client.terminals, await started(app, "read x")
    app.shell.focus()
    await until(lambda: app.shell.has_focus)
    handing = asyncio.create_task(terminals.hand_over(handle, "Type the password"))
    await app.shows("Type the password")
    await terminals.kill(handle)
    await handing
    await app.hides("Type the password")


async def test_commands_end_with_the_agent(app):
    program = app.link.client.terminals.program(await started(app, "read x"))
    app.link.die()
    assert await program.wait()


async def test_a_wide_line_is_read_to_its_end_in_a_narrow_card(app):
    await started(app, f"echo {'=' * 50} 3 failed {'=' * 50}; echo {'word ' * 30}finis")
    await app.shows("│ == 3 failed ==", "finis")


async def test_a_card_leaves_out_what_only_the_model_needs(app):
    app.link.emit(ToolStarted("call", "write_to_command", "Type 6*7", "execute", {}))
    app.link.emit(ToolFinished("call", True, "42\n[Still running with handle=1]"))
    await app.shows("│ 42")
    assert "handle" not in app.text
