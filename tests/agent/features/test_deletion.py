import pytest

from agent.core.conversations import store
from agent.features.deletion import delete_conversation
from agent.features.review.comments import changing_comments, load_comments
from agent.policy import log
from agent.policy.secrets import prompt_history
from agent.policy.secrets.shapes import MASK
from agent.protocol.review import Comment
from common.errors import WtermError
from common.folders import state_dir
from tests.support.basics import run_wterm, write_files
from tests.support.chats import chat
from tests.support.model_server import Reply


def files_holding(folder, word):
    return [path for path in folder.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]


async def test_its_words_are_left_nowhere_and_the_words_of_others_stay(project, home):
    async with chat(project, Reply(calls=[("run_command", {"command": "touch heron"})]), "ok", approve="all") as kept:
        await kept.say("about the heron")
    calls = [
        ("run_command", {"command": "echo made > a.txt # walrus"}),
        ("review_comments", {"comments": [{"path": "a.txt", "line": 1, "text": "a walrus remark"}]}),
    ]
    async with chat(project, Reply(calls=calls), "walrus " * 5000, approve="all") as doomed:
        await doomed.say("about the walrus,\nwith A_TOKEN=made-up-words")
    for prompt in ("about the heron", f"about the walrus,\nwith A_TOKEN={MASK}"):
        prompt_history.add(prompt)
    with changing_comments(project) as comments:
        comments.append(Comment("a.txt", 1, "made", "you", "mine"))
    write_files(state_dir(), {"agent.log.1": "ValueError: walrus"})
    log.log_file(project).rename(log.log_file(project).with_suffix(".1.jsonl"))
    assert len(files_holding(home, "walrus")) == 6

    assert run_wterm("conversations", "--delete", doomed.conversation.id[:8], cwd=project).returncode == 0

    assert files_holding(home, "walrus") == []
    assert [one.id for one in store.search(project)] == [kept.conversation.id]
    assert "touch heron" in log.latest(project, 5)
    assert prompt_history.read_history() == ["about the heron"]
    assert [comment.text for comment in load_comments(project)] == ["mine"]


async def test_the_words_of_its_child_agents_go_too(project, home):
    def reply(request):
        if request.results:
            return "done"
        if "delegate" in request.text:
            return Reply(calls=[("start_agent", {"name": "helper", "prompt": "see to the walrus"})])
        return Reply(calls=[("run_command", {"command": "touch a # walrus"})])

    async with chat(project, otherwise=reply, approve="all") as doomed:
        await doomed.say("delegate")
    assert "walrus" in log.latest(project, 5)
    delete_conversation(doomed.conversation.id)
    assert files_holding(home, "walrus") == []


async def test_one_that_is_at_work_is_left_whole(project):
    async with chat(project, "ok") as busy:
        await busy.say("hello")
        prompt_history.add("hello")
        with busy.conversation.taking_turn("more"), pytest.raises(WtermError, match="at work"):
            delete_conversation(busy.conversation.id)
    assert prompt_history.read_history() == ["hello"]
