import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

from agent.changes.undo.store import forget_conversation, store_path
from agent.features.files.undo_commands import redo, undo
from tests.support.basics import run_wterm, write_files
from tests.support.turns import FILES, turn

RELEASED = Path(__file__).parents[3] / "released"


def test_checkpoints_in_format_1_are_undone_and_lose_their_copies_of_unchanged_secrets(project):
    write_files(project, {"a.txt": "edited\nmore\n", "new.txt": "n\n"})
    with closing(sqlite3.connect(store_path(project))) as database, database:
        dump = (RELEASED / "checkpoints-1.sql").read_text()
        database.executescript(dump.replace(b"ROOT".hex().upper(), bytes(project).hex()))
        database.execute("UPDATE turns SET time = ?", (time.time(),))
        blobs = {zlib.decompress(data): data for (data,) in database.execute("SELECT data FROM blobs")}
    secret = blobs[b"KEY=made-up-value\n"]
    assert secret in store_path(project).read_bytes()
    for text in ("edited\n", "old\n"):
        assert run_wterm("undo", "--yes", cwd=project).returncode == 0
        assert [path.read_text() for path in project.glob("*.txt")] == [text]
    assert secret not in store_path(project).read_bytes()


async def test_a_forgotten_conversation_leaves_no_words_and_can_still_be_undone(bench, project):
    with bench.context.conversation.taking_turn("the word is swordfish"):
        await bench.call("run_command", command="WORD=swordfish sh -c 'echo x > a.txt'")
    await turn(bench)
    run_wterm("undo", "--yes", cwd=project)
    await redo.run(bench.context, "")
    forget_conversation(project, bench.context.conversation.id)
    assert b"swordfish" not in store_path(project).read_bytes()
    await undo.run(bench.context, "")
    assert (project / "a.txt").read_text() == FILES["a.txt"]
