"""The edits of one response have one review."""

import asyncio

import pytest
from msgspec.structs import replace

from agent.protocol.review import ReviewVerdict
from tests.support.basics import git, run_wterm, until
from tests.support.chats import assert_calls_are_paired, chat
from tests.support.drafts import LINES, committed
from tests.support.model_server import Reply


@pytest.fixture
def root(project):
    return committed(project)


def edit(old, new, path="a.txt"):
    return "edit", {"path": path, "old": old, "new": new}


def write(path, content):
    return "write", {"path": path, "content": content}


async def test_twenty_edits_are_one_review_and_one_undo(root):
    calls = [write("n", "0\n"), *(edit(f"{n}\n", f"{n}\n{n + 1}\n", "n") for n in range(18)), edit("b", "B", "d/b.txt")]
    async with chat(root, Reply(calls=calls), ".") as it:
        await it.say("go")
    [review] = it.client.reviews
    assert (review.changes.title, len(review.changes.files)) == ("20 edits", 2)
    assert (root / "n").read_text().split() == list(map(str, range(19)))
    assert it.requests[-1].results[-2:] == ["Created n (+19 -0).", "Updated d/b.txt (+1 -1)."]
    assert_calls_are_paired(it.requests[-1]["messages"])
    run_wterm("undo", "--yes", cwd=root)
    assert git(root, "status", "--short") == ""


async def test_a_call_that_fails_leaves_no_part_of_itself_and_does_not_stop_the_rest(root):
    patch = "*** Begin Patch\n*** Add File: half\n+x\n*** Delete File: missing\n*** End Patch"
    calls = [edit("20", "twenty"), ("apply_patch", {"patch": patch}), edit("19", "[masked secret]"), edit("18", "x")]
    async with chat(root, Reply(calls=calls), ".") as it:
        await it.say("go")
    assert [text.startswith("Error") for text in it.requests[-1].results] == [False, True, True, False]
    assert (git(root, "status", "--short"), (root / "a.txt").read_text()) == (
        " M a.txt\n",
        LINES.replace("20", "twenty").replace("18", "x"),
    )


async def test_each_call_is_told_what_became_of_its_own_file(root):
    def only_the_first(review):
        return ReviewVerdict(replace(review.changes, files=review.changes.files[:1]), "not b")

    calls = [edit("20", "twenty"), edit("b", "B", "d/b.txt"), edit("B", "BB", "d/b.txt")]
    async with chat(root, Reply(calls=calls), ".") as it:
        it.client.answers.append(only_the_first)
        await it.say("go")
    results = it.requests[-1].results
    assert [text.startswith("Error") for text in results] == [False, True, True]
    assert ("rejected" in results[2], "not b" in results[2], git(root, "status", "--short")) == (
        True,
        True,
        " M a.txt\n",
    )


async def test_a_file_that_was_never_read_cannot_be_replaced_after_an_edit_of_it(root):
    async with chat(root, Reply(calls=[edit("20", "twenty"), write("a.txt", "gone\n")]), ".") as it:
        await it.say("go")
    assert ("have not read" in it.requests[-1].results[1], "twenty" in (root / "a.txt").read_text()) == (True, True)


async def test_a_command_between_edits_sees_those_before_it(root):
    calls = [edit("20", "twenty"), ("run_command", {"command": "tail -1 a.txt"}), edit("twenty", "last")]
    async with chat(root, Reply(calls=calls), ".") as it:
        await it.say("go")
    assert (len(it.client.reviews), it.requests[-1].results[1].split()[0]) == (2, "twenty")


async def test_stopping_the_turn_in_the_review_writes_nothing_and_the_next_turn_starts_clean(root):
    async with chat(root, Reply(calls=[edit("20", "x"), edit("19", "y")]), Reply(calls=[edit("18", "z")]), ".") as it:
        review, asked = it.client.review, asyncio.Event()

        async def never(_):
            asked.set()
            await asyncio.Event().wait()

        it.client.review, turn = never, asyncio.create_task(it.say("go"))
        await until(asked.is_set)
        it.session.cancel()
        assert (await turn, git(root, "status", "--short")) == ("cancelled", "")
        it.client.review = review
        await it.say("again")
    assert_calls_are_paired(it.requests[-1]["messages"])
    assert (root / "a.txt").read_text() == LINES.replace("18", "z")


async def test_a_mode_chosen_from_the_review_settles_it(root):
    async with chat(root, Reply(calls=[edit("20", "x"), edit("19", "y")]), ".") as it:
        it.client.answers.append(lambda _: it.agent.configure(mode="edits") or ReviewVerdict(None, action="again"))
        await it.say("go")
    assert (len(it.client.reviews), (root / "a.txt").read_text()[-4:]) == (1, "y\nx\n")
