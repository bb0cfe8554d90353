import asyncio
from contextlib import asynccontextmanager

from tests.index.indexes import connected
from tests.support.basics import until, write_files
from tests.support.panels import window

FILES = {
    "src/fruit.py": "\n\ndef peel_apple():\n    return '[bold]skin\x1b[2J'\n",
    "src/[red]other.py": "print('an apple')\n",
}


@asynccontextmanager
async def searching(project, size=(80, 24), **arguments):
    write_files(project, FILES)
    async with connected(project) as client, window(project, size) as app:
        await client.complete()  # or, on a slow machine, a search gives up waiting and finds nothing yet
        app.index.return_value = client
        view = asyncio.create_task(app.views.search(**arguments))
        await app.shows("Search project")
        yield app
        view.cancel()


async def test_typing_lists_results_and_previews_the_highlighted_one_as_plain_text(project):
    async with searching(project) as app:
        app.press(*"peel apple")
        await app.shows("2 results", "fruit.py:3       peel_apple", "[red]other.py:1")
        await app.shows(r"4 ▌     return '[bold]skin\x1b[2J'")
        app.press("down")
        await app.shows("1 ▌ print('an apple')")


async def test_a_query_that_finds_nothing_says_so(project):
    async with searching(project, query="walrus") as app:
        await app.shows("No matches")


async def test_enter_opens_the_editor_at_the_result_of_all_that_was_typed(project):
    async with searching(project, (200, 50)) as app:
        app.press(*"peel", "enter")
        await until(lambda: app.edit_file.await_args)
        app.edit_file.assert_awaited_once_with(project / "src/fruit.py", 3)


async def test_a_result_can_be_copied_and_attached_to_the_next_prompt(project):
    async with searching(project, query="peel") as app:
        await app.shows("1 result")
        app.press("ctrl+y")
        await until(lambda: app.copied == ["src/fruit.py:3"])
        app.press("tab")
        await app.hides("Search project")
        await app.shows("src/fruit.py:3-4")
        await app.send("why")
        assert "def peel_apple" in str(app.link.prompts[-1])
