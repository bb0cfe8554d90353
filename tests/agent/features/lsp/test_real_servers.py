"""Writes, reviews and the `lsp` tool, with real language servers."""

import pytest

from agent.protocol.review import ReviewVerdict
from tests.agent.features.lsp.projects import PYTHON, C, each_language, served
from tests.support.basics import git


@each_language
async def test_an_error_is_told_once_and_again_when_it_returns(project, sample):
    async with served(project, sample) as bench:

        async def edit(old, new):
            return (await bench.call("edit", path=sample.use, old=old, new=new)).text

        broken = await edit(sample.sound, sample.faulty)
        assert f"New diagnostics:\n{sample.use}:" in broken
        assert "nothing" in broken.partition("New diagnostics")[2]

        first_line = sample.files[sample.use].partition("\n")[0]
        for quiet in (
            await edit(first_line, f"{sample.comment} moved\n{first_line}"),
            await edit(sample.faulty, sample.sound),
        ):
            assert "diagnostics" not in quiet
            assert "No answer" not in quiet
        assert "New diagnostics" in await edit(sample.sound, sample.faulty)


@each_language
async def test_the_review_shows_what_would_break_in_another_file_and_a_rejection_leaves_no_trace(project, sample):
    async with served(project, sample, "ask") as bench:
        assert (await bench.call("lsp", action="diagnostics", path=sample.use)).text.startswith("No errors")
        widen = {"path": sample.lib, "old": sample.signature, "new": sample.wider_signature}

        bench.client.answers.append(ReviewVerdict(None))
        assert not (await bench.call("edit", **widen)).ok
        errors = [finding for finding in bench.client.reviews[0].findings if finding.kind == "error"]
        assert [finding.path for finding in errors] == [str(project / sample.use)]
        assert sample.sound in sample.files[sample.use].split("\n")[errors[0].line - 1]
        assert (await bench.call("lsp", action="diagnostics")).text.startswith("No errors")

        assert f"New diagnostics:\n{sample.use}:{errors[0].line}:" in (await bench.call("edit", **widen)).text


@each_language
async def test_questions_and_a_rename_past_wide_characters(project, sample):
    line = 1 + next(row for row, text in enumerate(sample.files[sample.use].split("\n")) if "🐎" in text)
    call = {"path": sample.use, "symbol": "area", "line": line}
    async with served(project, sample) as bench:
        references = await bench.call("lsp", action="references", path=sample.lib, symbol="area")
        assert f"{sample.use}:{line}: " in references.text
        assert (await bench.call("lsp", action="definition", **call)).text.startswith(f"{sample.lib}:")
        assert "side" in (await bench.call("lsp", action="hover", **call)).text
        assert "function area, line" in (await bench.call("lsp", action="symbols", path=sample.lib)).text
        assert f"{sample.lib}:" in (await bench.call("lsp", action="symbols", symbol="area")).text

        renamed = await bench.call("lsp", action="rename", path=sample.lib, symbol="area", new_name="surface")
        assert renamed.ok, renamed.text
        assert "diagnostics" not in renamed.text
    for name, text in sample.files.items():
        assert (project / name).read_text() == text.replace("area", "surface")


async def test_errors_that_were_there_before_the_first_write_stay_quiet_but_a_second_copy_does_not(project):
    async with served(project, PYTHON, files={"old.py": "a = missing\nb = 1\nc = 2\n"}) as bench:
        assert "diagnostics" not in (await bench.call("edit", path="old.py", old="c = 2", new="c = 3")).text
        result = await bench.call("edit", path="old.py", old="a = missing", new="z = missing\na = missing")
        assert result.text.count("old.py:1:5: error") == 1
        assert "old.py:2" not in result.text
        assert (await bench.call("lsp", action="diagnostics", path="old.py")).text.count("missing") == 2


async def test_an_error_that_the_user_fixed_is_new_when_a_write_brings_it_back(project):
    async with served(project, PYTHON) as bench:
        assert "New diagnostics" in (await bench.call("write", path="new.py", content="a = missing\n")).text
        (project / "new.py").write_text("a = 1\n")
        assert "New diagnostics" in (await bench.call("edit", path="new.py", old="1", new="missing")).text


async def test_a_file_that_a_command_changed_reaches_the_server(project):
    async with served(project, PYTHON) as bench:
        assert (await bench.call("lsp", action="diagnostics", path="use.py")).text.startswith("No errors")
        (project / "shapes.py").write_text("def volume(): ...\n")
        assert "area" in (await bench.call("lsp", action="diagnostics", path="use.py")).text


@pytest.mark.parametrize("module", ["sizes", "extra.sizes"])
async def test_a_new_module_and_its_importer_are_previewed_together(project, module):
    patch = (
        f"*** Begin Patch\n*** Add File: {module.replace('.', '/')}.py\n+SIDE = 2\n*** Update File: use.py\n@@\n"
        f" from shapes import area\n+from {module} import SIDE\n*** End Patch\n"
    )
    async with served(project, PYTHON, "ask") as bench:
        result = await bench.call("apply_patch", patch=patch)
        assert result.ok
        assert "diagnostics" not in result.text
        assert [finding for finding in bench.client.reviews[0].findings if finding.kind == "error"] == []


async def test_deleting_a_module_breaks_its_open_importer(project):
    async with served(project, PYTHON, "ask") as bench:
        await bench.call("lsp", action="diagnostics", path="use.py")
        result = await bench.call("apply_patch", patch="*** Begin Patch\n*** Delete File: shapes.py\n*** End Patch\n")
        assert "use.py:1:" in result.text
        assert ("error", str(project / "use.py"), 1) in [
            (f.kind, f.path, f.line) for f in bench.client.reviews[0].findings
        ]


async def test_a_moved_file_keeps_its_old_errors_quiet(project):
    patch = "*** Begin Patch\n*** Update File: old.py\n*** Move to: new.py\n@@\n-b = 1\n+b = 2\n*** End Patch\n"
    async with served(project, PYTHON, "ask", {"old.py": "a = missing\nb = 1\n"}) as bench:
        result = await bench.call("apply_patch", patch=patch)
        assert result.ok
        assert "missing" not in result.text
        assert "error" not in [finding.kind for finding in bench.client.reviews[0].findings]


async def test_a_rename_is_reviewed_and_keeps_a_bom_and_crlf(project):
    saved = b"\xef\xbb\xbffrom shapes import area\r\n\x0c\r\nx = area(1)"
    async with served(project, PYTHON, "ask", {"saved.py": saved}) as bench:
        rename = {"action": "rename", "path": "shapes.py", "symbol": "area", "new_name": "surface"}
        bench.client.answers.append(ReviewVerdict(None))
        assert not (await bench.call("lsp", **rename)).ok
        assert (project / "saved.py").read_bytes() == saved
        assert len(bench.client.reviews[0].changes.files) == 3

        assert (await bench.call("lsp", **rename)).ok
        assert (project / "saved.py").read_bytes() == saved.replace(b"area", b"surface")


async def test_a_name_that_is_not_where_the_model_says_gets_the_lines_where_it_is(project):
    twice = "class A:\n    def run(self): ...\nclass B:\n    def run(self) -> int: return 1\n"
    async with served(project, PYTHON, files={"twice.py": twice}) as bench:
        wrong = await bench.call("lsp", action="hover", path="use.py", symbol="area", line=2)
        assert (wrong.ok, wrong.text) == (False, "'area' is not on line 2. Try line 1, 5.")
        assert "lines 2, 4" in (await bench.call("lsp", action="hover", path="twice.py", symbol="run")).text
        assert "int" in (await bench.call("lsp", action="hover", path="twice.py", symbol="B.run()")).text


async def test_clangd_writes_nothing_into_the_project(project):
    commands = f'[{{"directory": "{project}", "file": "use.c", "command": "cc -c use.c"}}]'
    async with served(project, C, files={"compile_commands.json": commands}) as bench:
        before = git(project, "status", "--porcelain")
        assert (await bench.call("lsp", action="references", path="use.c", symbol="area")).ok
        assert bench.agent.language_servers.running()
    assert git(project, "status", "--porcelain") == before


async def test_the_review_lists_the_callers_touched_and_the_errors_in_them_though_they_were_never_opened(
    project, monkeypatch
):
    monkeypatch.setattr("agent.features.lsp.callers.WAIT_SECONDS", 60)
    local = PYTHON.files["shapes.py"] + "\n\ndef square():\n    return area(1)\n"
    async with served(project, PYTHON, "ask", {"shapes.py": local}) as bench:
        await bench.call(
            "edit", path="shapes.py", old="def area(side: int)", new="# wider\ndef area(side: int, more: int)"
        )
        found = {
            (one.kind, bench.agent.files.label(one.path), one.line): one.text
            for one in bench.client.reviews[0].findings
        }
        assert set(found) == {
            (kind, *place) for kind in ("error", "caller") for place in (("use.py", 5), ("shapes.py", 7))
        }
        assert found["caller", "use.py", 5] == "main calls area"


async def test_an_index_that_is_not_ready_does_not_hold_the_review(project, monkeypatch):
    monkeypatch.setattr("agent.features.lsp.callers.WAIT_SECONDS", 0)
    async with served(project, PYTHON, "ask") as bench:
        assert (await bench.call("edit", path="shapes.py", old="side * side", new="side**2")).ok
        assert [one.text for one in bench.client.reviews[0].findings] == [
            "Callers may be missing: the index is not ready."
        ]


async def test_clangd_is_not_believed_while_it_still_holds_a_slow_headers_old_text(project):
    slow = "".join(f"static inline int filler{n}(int x) {{ return x + {n}; }}\n" for n in range(10_000))
    files = {"slow.h": slow, "shapes.h": '#include "slow.h"\n' + C.files["shapes.h"]}
    async with served(project, C, files=files) as bench:
        await bench.call("lsp", action="diagnostics", path="use.c")
        told = (await bench.call("edit", path="shapes.h", old=C.signature, new=C.wider_signature)).text
        assert "use.c:4:" in told
        assert "modified since" not in told
