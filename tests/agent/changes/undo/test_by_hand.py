from agent.changes.undo.by_hand import commit_as_a_turn
from agent.protocol.changes import ChangeSet, FileChange
from tests.support.basics import run_wterm, write_files


def test_a_change_made_outside_a_conversation_is_undone(project):
    write_files(project, {"a.py": "old()\n"})
    changes = ChangeSet("old → new", (FileChange(str(project / "a.py"), b"old()\n", b"new()\n"),))
    assert "wterm undo" in commit_as_a_turn(project, changes)
    assert (project / "a.py").read_text() == "new()\n"
    assert "old → new" in run_wterm("undo", "--yes", cwd=project).stdout
    assert (project / "a.py").read_text() == "old()\n"
