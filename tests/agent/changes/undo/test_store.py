from agent.changes.undo.store import forget_conversation, store_path
from tests.support.basics import run_wterm
from tests.support.turns import FILES, turn


async def test_a_forgotten_conversation_leaves_no_words_and_can_still_be_undone(bench, project):
    with bench.context.conversation.taking_turn("the word is swordfish"):
        await bench.call("run_command", command="WORD=swordfish sh -c 'echo x > a.txt'")
    await turn(bench)
    run_wterm("undo", "--yes", cwd=project)
    await bench.command("redo")
    forget_conversation(project, bench.context.conversation.id)
    assert b"swordfish" not in store_path(project).read_bytes()
    await bench.command("undo")
    assert (project / "a.txt").read_text() == FILES["a.txt"]
