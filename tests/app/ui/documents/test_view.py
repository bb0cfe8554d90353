from functools import partial

from agent.features.documents.store import document_names, load_document, save_document
from app.ui.views import Views
from tests.app.ui.review.stage import showing
from tests.support.basics import until, write_files
from tests.support.clients import workbench


async def test_editing_adds_a_version_and_an_old_one_can_be_restored(project):
    save_document(project, "plan", "- [ ] step\n", replacing=0)
    async with showing(Views.documents, project) as scene:
        scene.app.editor = lambda content: content.replace(b"[ ]", b"[x]").replace(b"\n", b"\r\n")
        await scene.press("e")
        await scene.shows("1 of 1 done")
        await scene.press("left", "r")
        await scene.shows("version 3 of 3")
    assert load_document(project, "plan").text == "- [ ] step\n"


async def test_a_document_can_be_mentioned(project):
    for name in ("wanted", "other"):
        save_document(project, name, f"text of {name}", replacing=0)
    async with showing(partial(Views.documents, name="wanted"), project) as scene:
        await scene.shows("text of wanted")
        await scene.press("m")
        await scene.task
    assert scene.app.attached == [("doc:wanted", "text of wanted")]


async def test_a_note_is_added_and_deleted(project):
    async with showing(Views.documents, project) as scene:
        scene.app.editor = lambda content: content + b"\nan idea\n"
        await scene.shows("No documents")
        await scene.press("a")
        await scene.shows("Its name")
        await scene.press(*"ideas", "enter")
        await scene.shows("an idea")
        await scene.press("d")
        await scene.shows("for good")
        await scene.press("y")
        await scene.shows("No documents")
    assert document_names(project) == []


async def test_an_artifact_is_shown_and_exported_but_overwrites_nothing(project):
    write_files(project, {"run.log": "all \x1b[31mpassed\n"})
    async with workbench(project) as bench:
        await bench.call("attach_artifact", path="run.log")
    write_files(project, {"run.log": "newer\n"})
    async with showing(Views.documents, project) as scene:
        await scene.shows("all \\x1b[31mpassed")
        for keys in ((), tuple("copy")):
            await scene.press("x")
            await scene.shows("To this file")
            await scene.press(*keys, "enter")
        await until((project / "copy").exists)
    assert [(project / name).read_text() for name in ("run.log", "copy")] == ["newer\n", "all \x1b[31mpassed\n"]


async def test_a_wrapped_paragraph_flows_and_a_click_copies_its_code(project):
    save_document(project, "plan", "wrapped by\nan editor\n\n```sh\nmake test\n```\n", replacing=0)
    async with showing(Views.documents, project) as scene:
        await scene.shows("wrapped by an editor")
        await scene.click("copy")
        await until(lambda: scene.app.copied == ["make test"])
