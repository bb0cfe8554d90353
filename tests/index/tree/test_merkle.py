from tests.index.indexes import functions
from tests.support.basics import write_files

FILES = {"a/one.py": "x = 1\n", "a/deep/two.py": "y = 2\n", "b/three.py": "z = 3\n"}


def folder_hashes(index):
    with index.store.reading() as db:
        return dict(db.execute("SELECT path, hash FROM folders"))


def test_the_root_does_not_depend_on_where_or_in_what_order_files_were_made(indexed, tmp_path):
    assert indexed(FILES).root_hash == indexed(dict(reversed(FILES.items())), root=tmp_path / "elsewhere").root_hash


def test_a_folders_hash_does_not_depend_on_the_order_in_which_its_entries_came(project, indexed):
    index = indexed({"z.py": "1", "y/a.py": "2"})
    write_files(project, {"a.py": "3", "b/a.py": "4"})
    assert index.update().root_hash == indexed().root_hash


def test_an_edit_changes_only_the_folders_above_it(project, indexed):
    before = folder_hashes(index := indexed(FILES))
    write_files(project, {"a/one.py": "x = 2\n"})
    after = folder_hashes(index.update())
    assert {folder for folder in before if before[folder] != after[folder]} == {"", "a"}


def test_names_blank_lines_and_the_order_of_fragments_all_count(indexed, tmp_path):
    first, second = functions(1, "first"), functions(1, "second")
    versions = [
        {"a.py": first + second},
        {"a.py": second + first},
        {"b.py": first + second},
        {"a.py": f"{first}\n{second}"},
    ]
    assert len({indexed(files, root=tmp_path / f"v{n}").root_hash for n, files in enumerate(versions)}) == 4


def test_a_folder_with_no_files_left_has_no_node(project, indexed):
    index = indexed(FILES)
    (project / "a/deep/two.py").unlink()
    assert folder_hashes(index.update()).keys() == {"", "a", "b"}
