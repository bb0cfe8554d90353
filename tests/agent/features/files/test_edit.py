"""The three writing tools, through the gate."""

import os

import pytest
from msgspec.structs import replace

from agent.policy.secrets.shapes import mask_shapes
from agent.protocol.changes import ChangeSet
from agent.protocol.client import Verdict
from agent.protocol.review import ReviewVerdict
from tests.support.basics import write_files
from tests.support.clients import workbench

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
async def bench(project):
    async with workbench(project, "edits") as bench:
        yield bench


async def patch(bench, body):
    return await bench.call("apply_patch", patch=f"*** Begin Patch\n{body}*** End Patch\n")


def tree(root):
    files = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {str(path.relative_to(root)): path.read_text() for path in files}


async def test_an_edit_in_the_project_lands_unasked_in_edits_mode(bench, project):
    write_files(project, {"f": "p\n"})
    result = await bench.call("edit", path="f", old="p", new="q")
    assert (result.text, tree(project), bench.client.reviews) == ("Updated f (+1 -1).", {"f": "q\n"}, [])
    assert result.diff == "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-p\n+q\n"


async def test_a_rejection_writes_nothing_and_carries_the_comment(bench, project):
    bench.context.mode = "ask"
    bench.client.answers = [ReviewVerdict(None, "use g")]
    result = await bench.call("write", path="d/f", content="p")
    assert not result.ok
    assert "use g" in result.text
    assert not (project / "d").exists()


async def test_the_model_is_told_which_part_landed(bench, project):
    bench.context.mode = "ask"
    bench.client.answers = [lambda r: ReviewVerdict(ChangeSet("", (replace(r.changes.files[0], after=b"mine\n"),)))]
    result = await patch(bench, "*** Add File: f\n+p\n*** Add File: g\n+q\n")
    assert tree(project) == {"f": "mine\n"}
    assert "-p\n+mine" in result.text
    assert "rejected the change to g" in result.text


async def test_a_file_that_changes_during_the_review_refuses_the_whole(bench, project):
    def meddle(review):
        write_files(project, {"g": "mine\n"})
        return ReviewVerdict(review.changes)

    write_files(project, {"f": "p\n", "g": "p\n"})
    bench.context.mode, bench.client.answers = "ask", [meddle]
    result = await patch(bench, "*** Update File: f\n-p\n+q\n*** Delete File: g\n")
    assert "changed since" in result.text
    assert tree(project) == {"f": "p\n", "g": "mine\n"}


async def test_a_loose_match_is_said_to_the_model_and_the_user(bench, project):
    write_files(project, {"f": "  p\n  q\n"})
    bench.context.mode = "ask"
    result = await bench.call("edit", path="f", old="p\nq", new="r")
    assert "ignoring indentation" in result.text
    assert "ignoring indentation" in bench.client.reviews[0].changes.files[0].loose_match


async def test_nothing_is_written_in_plan_mode(bench, project):
    bench.context.planning = True
    assert not (await bench.call("write", path="f", content="p")).ok
    assert tree(project) == {}


@pytest.mark.parametrize("name", [".env", "../outside"])
async def test_a_miss_shows_nothing_of_a_file_that_may_not_be_read(bench, project, name):
    write_files(project, {name: "COLOUR=heron\n"})
    bench.client.answers = [Verdict("no")] * 2
    for result in (
        await bench.call("edit", path=name, old="COLOUR=h3ron", new="x"),
        await patch(bench, f"*** Update File: {name}\n-COLOUR=h3ron\n"),
    ):
        assert not result.ok
        assert "heron" not in result.text


async def test_a_path_is_judged_where_its_links_lead(bench, project):
    (project / "d").symlink_to(project.parent)
    await bench.call("write", path="d/f", content="p")
    (review,) = bench.client.reviews
    assert review.changes.files[0].path == str(project.parent / "f")
    assert "Needs approval" in review.findings[0].text


async def test_a_mask_is_never_written(bench, project):
    write_files(project, {"f": f"token = {TOKEN}\nn = 1\n"})
    result = await bench.call("write", path="f", content=mask_shapes(f"token = {TOKEN}\nn = 2\n"))
    assert "mask" in result.text
    assert TOKEN in tree(project)["f"]


async def test_write_does_not_replace_what_the_model_has_not_seen(bench, project):
    write_files(project, {"f": "p\n"})
    await bench.call("read_files", files=[{"path": "f"}])
    write_files(project, {"f": "p\nmine\n"})
    await bench.call("edit", path="f", old="p", new="q")
    assert "changed since you last saw it" in (await bench.call("write", path="f", content="r\n")).text
    await bench.call("read_files", files=[{"path": "f"}])
    assert (await bench.call("write", path="f", content="r\nmine\n")).ok


async def test_a_line_that_was_read_cut_short_is_not_written_so(bench, project):
    write_files(project, {"f": "p" * 5000 + "\n"})
    seen = (await bench.call("read_files", files=[{"path": "f"}])).text.partition("\t")[2]
    assert "cut short" in (await bench.call("write", path="f", content=f"{seen}\nq\n")).text


async def test_a_placeholder_does_not_replace_code(bench, project):
    write_files(project, {"f": "p\nq\nr\ns\n"})
    result = await bench.call("write", path="f", content="P\n# ... rest of the code unchanged ...\n")
    assert "placeholder" in result.text


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"\xef\xbb\xbfp\r\nq\n", "p\nr\nq\n", b"\xef\xbb\xbfp\r\nr\r\nq\n"),
        (b"p\r\nq", "p\nq\n", b"p\r\nq\r\n"),
        (b"p\r\nq\r\n", "p\nr", b"p\r\nr"),
        (b"p\n", "p\r\n", b"p\r\n"),
        (b"\xfcber\np\n", "\ufffdber\nq\n", b"\xfcber\nq\n"),
        (b"p\n", "", b""),
        (b"", "p", b"p"),
    ],
)
async def test_write_keeps_the_conventions_of_the_file(bench, project, before, content, after):
    write_files(project, {"f": before})
    await bench.call("write", path="f", content=content)
    assert (project / "f").read_bytes() == after


async def test_writing_the_same_again_is_refused(bench):
    assert (await bench.call("write", path="f", content="")).ok
    assert "changes nothing" in (await bench.call("write", path="f", content="")).text


SECTIONS = {
    "two updates of one file": ("*** Update File: f\n-p\n+x\n*** Update File: ./f\n-x\n+y\n", {"f": "y\n", "g": "q\n"}),
    "delete, then add": ("*** Delete File: f\n*** Add File: f\n+x\n", {"f": "x\n", "g": "q\n"}),
    "add, then update": ("*** Add File: h\n+x\n*** Update File: h\n-x\n+y\n", {"f": "p\n", "g": "q\n", "h": "y\n"}),
    "a move to itself": ("*** Update File: f\n*** Move to: f\n-p\n+x\n", {"f": "x\n", "g": "q\n"}),
    "a move alone": ("*** Update File: f\n*** Move to: d/h\n", {"d/h": "p\n", "g": "q\n"}),
    "move, then add": (
        "*** Update File: f\n*** Move to: h\n*** Add File: f\n+x\n",
        {"f": "x\n", "g": "q\n", "h": "p\n"},
    ),
    "move, then delete": ("*** Update File: f\n*** Move to: h\n*** Delete File: h\n", {"g": "q\n"}),
    "move, add, delete": (
        "*** Update File: f\n*** Move to: h\n*** Add File: f\n+x\n*** Delete File: h\n",
        {"f": "x\n", "g": "q\n"},
    ),
    "a swap": (
        "*** Update File: f\n*** Move to: t\n*** Update File: g\n*** Move to: f\n*** Update File: t\n*** Move to: g\n",
        {"f": "q\n", "g": "p\n"},
    ),
    "a file becomes a directory": ("*** Delete File: f\n*** Add File: f/h\n+x\n", {"f/h": "x\n", "g": "q\n"}),
}

REFUSED = {
    "add over a file": ("*** Add File: f\n+x\n", "already exists"),
    "add twice": ("*** Add File: h\n+x\n*** Add File: h\n+y\n", "already exists"),
    "move over a file": ("*** Update File: f\n*** Move to: g\n", "already exists"),
    "update after delete": ("*** Delete File: f\n*** Update File: f\n-p\n", "does not exist"),
    "delete of nothing": ("*** Delete File: f\n*** Delete File: h\n", "does not exist"),
    "a file as a directory": ("*** Delete File: g\n*** Add File: f/h\n+x\n", "not a directory"),
    "both at once": ("*** Add File: h/i\n+x\n*** Add File: h\n+y\n", "both"),
    "a directory": ("*** Delete File: .\n", "directory"),
    "a name that is too long": (f"*** Delete File: f\n*** Add File: {'n' * 300}\n+x\n", "too long"),
}


@pytest.mark.parametrize(("body", "after"), SECTIONS.values(), ids=SECTIONS)
async def test_sections_see_the_ones_before(bench, project, body, after):
    write_files(project, {"f": "p\n", "g": "q\n"})
    result = await patch(bench, body)
    assert tree(project) == after, result.text


@pytest.mark.parametrize(("body", "said"), REFUSED.values(), ids=REFUSED)
async def test_one_bad_section_writes_nothing(bench, project, body, said):
    write_files(project, {"f": "p\n", "g": "q\n"})
    assert said in (await patch(bench, body)).text
    assert tree(project) == {"f": "p\n", "g": "q\n"}


async def test_a_move_keeps_the_mode_and_binary_content(bench, project):
    write_files(project, {"f": b"\0\xff"})
    (project / "f").chmod(0o750)
    await patch(bench, "*** Update File: f\n*** Move to: g\n")
    assert ((project / "g").read_bytes(), (project / "g").stat().st_mode & 0o777) == (b"\0\xff", 0o750)


async def test_links_of_both_kinds_stay_links(bench, project):
    write_files(project, {"f": "p\n"})
    (project / "soft").symlink_to("f")
    (project / "hard").hardlink_to(project / "f")
    await bench.call("edit", path="soft", old="p", new="q")
    assert (project / "soft").is_symlink()
    assert tree(project) == {"f": "q\n", "soft": "q\n", "hard": "q\n"}


async def test_deleting_or_moving_a_link_leaves_its_target(bench, project):
    write_files(project, {"f": "p\n"})
    (project / "one").symlink_to("f")
    (project / "two").symlink_to("f")
    await patch(bench, "*** Delete File: one\n*** Update File: two\n*** Move to: three\n")
    assert tree(project) == {"f": "p\n", "three": "p\n"}
    assert (project / "three").is_symlink()


async def test_hunks_never_rewrite_where_a_link_points(bench, project):
    (project / "one").symlink_to("f")
    assert not (await patch(bench, "*** Update File: one\n*** Move to: two\n*** Update File: two\n-f\n+g\n")).ok


async def test_a_pipe_is_refused_without_waiting_on_it(bench, project):
    os.mkfifo(project / "f")
    assert "not a regular file" in (await bench.call("write", path="f", content="p")).text


@pytest.mark.parametrize("name", ["", "d/", "p\0q", "p\nq"])
async def test_what_is_no_path_is_refused(bench, name):
    assert "not the path of a file" in (await bench.call("write", path=name, content="p")).text


async def test_a_nul_cannot_hide_new_text_from_the_review(bench, project):
    write_files(project, {"f": "p\n"})
    assert "NUL" in (await bench.call("edit", path="f", old="p", new="q # \0")).text
    assert "NUL" in (await bench.call("write", path="g", content="q # \0")).text
    assert tree(project) == {"f": "p\n"}


async def test_a_missing_file_suggests_its_neighbour(bench, project):
    write_files(project, {"NOTES.md": "p\n"})
    assert "Did you mean NOTES.md?" in (await bench.call("edit", path="notes.md", old="p", new="q")).text


async def test_a_name_may_start_with_a_tilde(bench, project):
    await bench.call("write", path="~draft.txt", content="p")
    assert tree(project) == {"~draft.txt": "p"}
