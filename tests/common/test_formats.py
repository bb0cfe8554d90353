"""Every kind of stamp refuses what is newer, and migrates what is older."""

import subprocess
import sys
from contextlib import closing

import apsw
import msgspec
import pytest

from common.database import SqliteFormat, connect
from common.errors import WtermError
from common.formats import FolderFormat, NamedFormat, NewerFormat, RecordFormat


class Note(msgspec.Struct):
    version: int
    steps: list[int]


@pytest.mark.parametrize(("found", "steps"), [(1, [2, 3]), (2, [3]), (3, [])])
def test_a_record_takes_only_the_migrations_that_it_lacks(found, steps):
    third = RecordFormat(lambda note: note["steps"].append(2), lambda note: note["steps"].append(3))
    assert third.decode(f'{{"version": {found}, "steps": []}}', Note, "note") == Note(3, steps)


def test_a_newer_record_is_refused_before_its_fields_are_read():
    with pytest.raises(NewerFormat, match="note has format 2, from a newer wterm"):
        RecordFormat().decode('{"version": 2, "steps": "reshaped"}', Note, "note")


@pytest.mark.parametrize("text", ["[]", '{"version": "one"}', '{"version": 0, "steps": []}'])
def test_a_record_with_no_usable_version_is_damaged(text):
    with pytest.raises(msgspec.DecodeError):
        RecordFormat().decode(text, Note, "note")


def test_a_folder_is_stamped_migrated_once_and_then_refused_by_the_older_format(tmp_path):
    folder, migrated = tmp_path / "notes", []
    assert (FolderFormat().open(folder) / "format").read_text() == "1"
    for _ in range(2):
        FolderFormat(migrated.append).open(folder)
    with pytest.raises(NewerFormat):
        FolderFormat().open(folder)
    assert (migrated, (folder / "format").read_text()) == ([folder], "2")
    (folder / "format").write_text("?")
    with pytest.raises(WtermError, match="damaged"):
        FolderFormat().open(folder)


def test_a_named_file_is_migrated_to_the_new_name_where_the_older_format_never_sees_it(tmp_path):
    NamedFormat().path(tmp_path, "log-v{}").write_text("a")
    second = NamedFormat(lambda path: path.write_text(path.read_text() + "b"))
    assert [second.path(tmp_path, "log-v{}").read_text() for _ in range(2)] == ["ab", "ab"]
    assert not NamedFormat().path(tmp_path, "log-v{}").exists()
    assert [path.name for path in tmp_path.iterdir()] == ["log-v2"]


def test_a_database_is_migrated_whole_or_not_at_all_and_a_newer_one_is_unchanged(tmp_path):
    path, schema, step = tmp_path / "notes.db", "CREATE TABLE notes (a)", "SELECT 1; ALTER TABLE notes ADD b DEFAULT 2"
    with closing(connect(path)) as db:
        with SqliteFormat(schema).transaction(db):
            db.execute("INSERT INTO notes VALUES (1)")
        with pytest.raises(apsw.SQLError), SqliteFormat(schema, step, "not SQL").transaction(db):
            pass
        assert (db.pragma("user_version"), db.execute("SELECT * FROM notes").fetchall()) == (1, [(1,)])
        with SqliteFormat(schema, step).transaction(db):
            assert (db.pragma("user_version"), db.execute("SELECT * FROM notes").fetchall()) == (2, [(1, 2)])
        before = path.read_bytes()
        with pytest.raises(NewerFormat), SqliteFormat(schema).transaction(db):
            pass
    assert path.read_bytes() == before
    assert path.stat().st_mode & 0o077 == 0


def test_the_window_starts_without_sqlite():
    code = "import sys, app.cli.commands.terminal, app.ui.launch; print({'apsw', 'sqlite3'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
