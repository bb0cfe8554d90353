import pytest

from tests.support.basics import write_files
from tests.support.chats import chat
from tests.support.model_server import Reply


@pytest.mark.parametrize(("lines", "is_replaced"), [(3, True), (20_000, False)])
async def test_a_mentioned_file_is_read_as_far_as_it_is_attached(project, lines, is_replaced):
    write_files(project, {"f": "".join(f"line {n}\n" for n in range(lines))})
    async with chat(project, Reply(calls=[("write", {"path": "f", "content": "new"})]), "Done.", approve="all") as talk:
        await talk.say("rewrite @f")
    assert ((project / "f").read_text() == "new") == is_replaced
