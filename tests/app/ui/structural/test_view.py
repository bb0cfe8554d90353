"""The structural search view, with the real `wterm ast` behind it."""

import asyncio
from contextlib import asynccontextmanager

from tests.support.basics import write_files
from tests.support.panels import window


@asynccontextmanager
async def view(project):
    write_files(project, {"a.py": "x = 1\nold([b])\n", "b.js": "old(2);\n"})
    async with window(project) as app:
        app.run_worker(app.views.structural())
        await app.shows("Pattern")
        yield app


async def test_matches_are_listed_with_their_captures_and_open_in_the_editor(project):
    async with view(project) as app:
        opened = asyncio.Queue()
        app.edit_file.side_effect = lambda *place: opened.put_nowait(place)
        app.press(*"old($X)", "enter")
        await app.shows("2 matches in 2 files", "a.py:2  old([b])", "$X [b]", "1   x = 1")
        app.press("down", "ctrl+o")
        assert await opened.get() == (project / "b.js", 1)


async def test_an_unparsable_pattern_is_explained(project):
    async with view(project) as app:
        app.press(*"old((", "enter")
        await app.shows("cannot be parsed")


async def test_a_rewrite_is_written_only_after_its_review(project):
    async with view(project) as app:
        app.press(*"old($X)", "tab", *"new($X)", "enter")
        await app.shows("y accept", "new([b])")
        assert "say why not" not in app.text  # there is no model to tell
        assert (project / "b.js").read_text() == "old(2);\n"
        app.press("y")
        await app.shows("Wrote 2 files.", "/undo")
        assert (project / "b.js").read_text() == "new(2);\n"


async def test_matches_can_be_attached_to_the_prompt(project):
    async with view(project) as app:
        app.press(*"old($X)", "enter")
        await app.shows("2 matches")
        app.press("ctrl+t")
        await app.shows("matches of old($X)")
