"""A conversation with nothing to draw it, and the real agent's process behind it."""

import subprocess
import sys
from contextlib import aclosing
from unittest.mock import AsyncMock

import pytest

from agent.core.conversations import store
from agent.protocol.client import Verdict
from app.cli.window_services import agent_services
from app.settings import load_settings
from app.ui.conversation.archive import Archive
from app.ui.conversation.controller import ConversationController
from common.errors import WtermError
from tests.support.basics import until
from tests.support.model_server import ModelServer, Reply
from tests.support.panels import StandInPane


def test_it_needs_no_textual():
    code = "import sys, app.ui.conversation.controller; print('textual' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


async def test_a_request_waits_for_a_user_and_the_agent_keeps_the_conversations(project, monkeypatch):
    with ModelServer(Reply(calls=[("run_command", {"command": "touch made"})]), "All done.") as server:
        for name, value in server.env().items():
            monkeypatch.setenv(name, value)
        dialogs = AsyncMock(**{"approve.return_value": Verdict("yes")})
        controller = ConversationController(
            StandInPane(project, load_settings(project, approve="ask")), dialogs, agent_services(), {}
        )
        async with aclosing(controller):
            controller.start()
            controller.submit("make a file")
            await until(lambda: controller.requests.waiting, 90)
            dialogs.approve.assert_not_called()
            controller.requests.user_is_present = lambda: True
            controller.requests.wake()
            await until(lambda: not controller.session.running, 90)
            assert (project / "made").exists()

            archive = Archive(controller.session)
            original = await archive.current()
            copy = await archive.fork(original)
            assert await archive.search("DONE") == [copy, original]
            assert await archive.search("never said") == []
            assert "All done." in (await archive.export(copy)).read_text()
            await archive.delete(original)
            assert store.search(project) == [copy]
            assert not archive.is_open(original)
            with pytest.raises(WtermError, match="No conversation has the id"):
                await archive.find(original.id)
