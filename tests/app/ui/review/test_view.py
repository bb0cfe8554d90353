import pytest

from agent.features.review.comments import changing_comments, load_comments
from agent.protocol.review import Comment
from app.ui.views import Views
from tests.app.ui.review.stage import showing
from tests.support.basics import git, write_files


@pytest.fixture(autouse=True)
def changes(project):
    write_files(project, {"f.py": "one\ntwo\n"})
    git(project, "add", ".")
    git(project, "commit", "-m", "m")
    write_files(project, {"f.py": "one\nsecond\n"})


def pin(project, *texts):
    with changing_comments(project) as comments:
        comments += [Comment("f.py", 2, "second", "agent", text) for text in texts]


async def test_both_sides_comments_go_to_the_agent_as_one_batch(project):
    pin(project, "wrong", "unclear")
    async with showing(Views.review, project) as scene:
        await scene.press(".", "d", "home", "down", "c", *"dicey", "enter", "down", "down", "c", *"keep", "enter")
        await scene.shows("send 3 comments")
        await scene.press("y")
        await scene.task
    assert scene.app.prompts[0].split("\n")[1:] == [
        "- f.py:1: dicey",
        "- f.py:2 (yours): unclear",
        "- f.py:2: (removed line 2) keep",
    ]
    assert load_comments(project) == []


async def test_comments_arrive_while_it_is_open_and_stay_when_it_closes(project):
    async with showing(Views.review, project) as scene:
        pin(project, "[b]late[/b]")
        await scene.shows("agent: [b]late[/b]")
        await scene.press("escape")
        await scene.task
    assert (scene.app.prompts, len(load_comments(project))) == ([], 1)


async def test_a_fix_in_the_editor_shows_at_once(project):
    pin(project, "wrong")
    async with showing(Views.review, project) as scene:
        scene.app.editor = lambda content: content.replace(b"second", b"mended")
        await scene.press("e")
        await scene.shows("before this line changed")
        assert "mended" in scene.text
