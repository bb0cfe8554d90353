"""No write takes back what the model has not seen."""

import random
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from agent.model.entries import SummaryEntry
from agent.protocol.changes import ChangeSet
from agent.protocol.review import ReviewVerdict
from common.folders import data_dir
from tests.support.basics import write_files
from tests.support.chats import chat
from tests.support.clients import workbench
from tests.support.model_server import Reply

TEXT = "one\n\ttwo\nthree\nfour\n"
WRITE = "write", {"path": "f", "content": "new\n"}


def read(first=None, last=None):
    return "read_files", {"files": [{"path": "f", "start_line": first, "end_line": last}]}


def edit(old, new):
    return "edit", {"path": "f", "old": old, "new": new}


def run(command):
    return "run_command", {"command": command}


def patch(body):
    return "apply_patch", {"patch": f"*** Begin Patch\n{body}*** End Patch"}


def steps(*calls):
    return [*(Reply(calls=[call]) for call in calls), "Done."]


UNSEEN_CHANGE = run("echo mine >> f")
READD = patch("*** Delete File: f\n*** Add File: f\n+new\n")
MOVE_OVER = patch("*** Add File: g\n+new\n*** Delete File: f\n*** Update File: g\n*** Move to: f\n")
TOKEN = "ghp_" + "a1B2" * 9
LONG = "".join(f"line {n}\n" for n in range(8000))

# What the file holds, the calls, and whether the last replaces it: for a model, and with none.
REPLACING = {
    "never read": (TEXT, [WRITE], False, True),
    "empty": ("", [WRITE], True, True),
    "read": (TEXT, [read(), WRITE], True, True),
    "read with a BOM and CRLF": ("\ufeffa\r\nb", [read(), WRITE], True, True),
    "read in part": (TEXT, [read(1, 3), WRITE], False, False),
    "read in parts": (TEXT, [read(3), read(1, 2), WRITE], True, True),
    "parts of two versions": (TEXT, [read(1, 2), run("sed -i.b s/one/mine/ f"), read(3), WRITE], False, False),
    "cut short": (LONG, [read(), WRITE], False, False),
    "a long line": ("a" * 3000 + "\nb\n", [read(), WRITE], False, False),
    "a long line, then alone": ("a" * 3000 + "\nb\n", [read(), read(1, 1), WRITE], True, True),
    "a long line, edited": ("a" * 3000 + "z\nb\n", [read(), edit("z", "y"), WRITE], False, False),
    "a masked line": (f"a\n{TOKEN}\n", [read(), WRITE], False, False),
    "changed": (TEXT, [read(), UNSEEN_CHANGE, WRITE], False, False),
    "only touched": (TEXT, [read(), run("touch f"), WRITE], True, True),
    "a line deleted": (TEXT, [read(), run("sed -i.b 1d f"), WRITE], False, False),
    "printed": (TEXT, [run("cat ./f"), WRITE], True, True),
    "printed in part": (TEXT, [run("head -2 f"), WRITE], False, False),
    "printed and cut": (LONG, [run("cat f"), WRITE], False, False),
    "printed, then changed": (TEXT, [run("cat f"), UNSEEN_CHANGE, WRITE], False, False),
    "its own edit": (TEXT, [read(), edit("three\n", "3\n3\n"), WRITE], True, True),
    "its own edit between parts": (TEXT, [read(1, 2), edit("one\n", ""), read(2), WRITE], True, True),
    "an edit alone": (TEXT, [edit("one", "1"), WRITE], False, True),
    "its own file": (None, [("write", {"path": "f", "content": TEXT}), WRITE], True, True),
    "its own file, changed": (None, [("write", {"path": "f", "content": TEXT}), UNSEEN_CHANGE, WRITE], False, False),
    "moved": (None, [patch("*** Add File: g\n+a\n"), patch("*** Update File: g\n*** Move to: f\n"), WRITE], True, True),
    "deleted and added": (TEXT, [READD], False, True),
    "read, deleted and added": (TEXT, [read(), READD], True, True),
    "changed, and moved over": (TEXT, [read(), UNSEEN_CHANGE, MOVE_OVER], False, False),
}


@pytest.mark.parametrize(("content", "calls", "by_model", "by_hand"), REPLACING.values(), ids=REPLACING)
@pytest.mark.parametrize("has_model", [True, False])
async def test_replacing_needs_all_of_the_present_content(project, content, calls, by_model, by_hand, has_model):
    write_files(project, {} if content is None else {"f": content})
    if has_model:
        async with chat(project, *steps(*calls), approve="all") as talk:
            assert await talk.say("go") == "done"
    else:
        async with workbench(project, "all") as bench:
            for name, arguments in calls:
                await bench.call(name, **arguments)
    assert ((project / "f").read_text("utf-8-sig") == "new\n") == (by_model if has_model else by_hand)


@pytest.mark.parametrize("since", ["nothing", "a change", "a summary", "a rewind", "an older format"])
async def test_the_record_goes_with_the_conversation(project, since):
    write_files(project, {"f": TEXT})
    async with chat(project, "Hello.", *steps(read()), approve="all") as talk:
        await talk.say("hello")
        await talk.say("look")
        if since == "a summary":
            talk.conversation.add(SummaryEntry("It read f.", len(talk.conversation.entries)))
        elif since == "a rewind":
            await talk.say("/rewind 1")
    if since == "a change":
        write_files(project, {"f": f"{TEXT}mine\n"})
    elif since == "an older format":
        with closing(sqlite3.connect(data_dir() / "conversations.db")) as database, database:
            database.execute("UPDATE entries SET body = json_remove(body, '$.sights')")
    async with chat(
        project, *steps(WRITE), *steps(read(), WRITE), conversation=talk.conversation.id, approve="all"
    ) as talk:
        await talk.say("write")
        assert ((project / "f").read_text() == "new\n") == (since == "nothing")
        await talk.say("again")
        assert (project / "f").read_text() == "new\n"


async def test_a_read_does_not_count_for_a_write_in_the_same_response(project):
    write_files(project, {"f": TEXT})
    async with chat(project, Reply(calls=[read(), WRITE]), *steps(WRITE), approve="all") as talk:
        await talk.say("go")
        assert talk.requests[-1].results[-2].startswith("Error: You have not read f")
    assert (project / "f").read_text() == "new\n"


async def test_a_name_that_is_not_utf8_can_be_recorded(project):
    write_files(project, {"caf\udce9": TEXT})
    (project / "f").symlink_to("caf\udce9")
    async with chat(project, *steps(read(), WRITE), approve="all") as talk:
        assert await talk.say("go") == "done"
    assert (project / "f").read_text() == "new\n"


async def test_a_child_has_not_read_what_its_parent_has(project):
    write_files(project, {"f": TEXT})
    async with chat(project, *steps(read(), ("start_agent", {"prompt": "do"}), WRITE), "End.", approve="all") as talk:
        await talk.say("go")
        assert any("You have not read f" in request.text for request in talk.requests)
    assert (project / "f").read_text() == TEXT


async def test_what_the_user_made_of_a_change_has_to_be_read(project):
    async with workbench(project, "ask") as bench:
        bench.client.answers = [
            lambda it: ReviewVerdict(ChangeSet("", (replace(it.changes.files[0], after=b"mine\n"),)))
        ]
        await bench.call("write", path="f", content=TEXT)
        assert "changed since" in (await bench.call("write", path="f", content=f"{TEXT}five\n")).text


async def test_any_series_of_its_own_edits_keeps_a_file_known_but_for_the_unread_line(project):
    chance = random.Random(1)
    lines = [f"<{n}>\n" for n in range(12)]
    write_files(project, {"f": "".join([*lines[:6], "unread\n", *lines[6:]])})
    async with workbench(project, "all") as bench:
        await bench.call("read_files", files=[{"path": "f", "end_line": 6}, {"path": "f", "start_line": 8}])
        for step in range(20):
            new = [f"<{step}.{n}>\n" for n in range(chance.randrange(4))]
            assert (
                await bench.call("edit", path="f", old=lines.pop(chance.randrange(len(lines))), new="".join(new))
            ).ok
            lines += new
        row = (project / "f").read_text().split("\n").index("unread") + 1
        assert f"would lose line {row}." in (await bench.call("write", **WRITE[1])).text
        await bench.call("read_files", **read(row, row)[1])
        assert (await bench.call("write", **WRITE[1])).ok


CODE = "def ship(order):\n    # Weighs the parcel first\n    weigh(order.parcel)\n    post(order.parcel)\n\nLIMIT = 1\n"
OLD = CODE.partition("\n\n")[0] + "\n"


@pytest.mark.parametrize("look", [read(), run("cat f")])
@pytest.mark.parametrize("reread", [[], [read(6)]])
@pytest.mark.parametrize(
    "attempt",
    [
        edit(OLD, "pass\n"),
        patch("*** Update File: f\n" + "".join(f"-{line}\n" for line in OLD.splitlines()) + "+pass\n"),
    ],
)
@pytest.mark.parametrize(("was", "now"), [("Weighs", "Weigh"), ("    post", "post"), ("weigh(", "weigh( ")])
async def test_a_loose_match_leaves_lines_that_have_changed(project, look, reread, attempt, was, now):
    write_files(project, {"f": CODE})
    async with workbench(project, "all") as bench:
        await bench.call(look[0], **look[1])
        write_files(project, {"f": CODE.replace(was, now)})
        for name, arguments in (*reread, attempt):
            result = await bench.call(name, **arguments)
        assert "changed since you last saw it" in result.text
        assert (project / "f").read_text() == CODE.replace(was, now)
        await bench.call("read_files", path="f")
        assert (await bench.call(attempt[0], **attempt[1])).ok


async def test_a_change_elsewhere_does_not_stop_a_loose_match(project):
    write_files(project, {"f": CODE})
    async with workbench(project, "all") as bench:
        await bench.call("read_files", path="f")
        write_files(project, {"f": f"import mine\n{CODE}"})
        assert (await bench.call("edit", path="f", old="weigh(order.parcel)\npost(order.parcel)", new="go()")).ok


async def test_a_loose_twin_does_not_stand_in_for_lines_that_have_changed(project):
    write_files(project, {"f": "a()\nb()\nif c:\n  a()\n  b()\n"})
    async with workbench(project, "all") as bench:
        await bench.call("read_files", path="f")
        write_files(project, {"f": "a(1)\nb()\nif c:\n  a()\n  b()\n"})
        assert "changed since" in (await bench.call("edit", path="f", old="a()\nb()\n", new="d()\n")).text
