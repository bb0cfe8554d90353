from pathlib import Path

from index.tree.projects import why_not_indexed
from tests.support.basics import git, write_files


def test_a_work_tree_is_a_project(project):
    assert why_not_indexed(project) is None


def test_a_folder_is_a_project_once_it_has_a_build_file(tmp_path):
    assert "not a project" in why_not_indexed(tmp_path)
    write_files(tmp_path, {"go.mod": "module a"})
    assert why_not_indexed(tmp_path) is None


def test_home_and_the_root_are_never_projects(home):
    git(home, "init", "-q")
    write_files(home, {"package.json": "{}", "Downloads/a.txt": "a"})
    assert "home directory" in why_not_indexed(home)
    assert "home directory" in why_not_indexed(Path("/"))
    assert "not a project" in why_not_indexed(home / "Downloads")
