from app.settings import load_settings
from index.health import checks


def test_all_is_well_in_a_new_project(project):
    assert [check for check in checks(project, load_settings(project)) if not check.ok] == []


def test_a_model_folder_that_is_missing_comes_with_a_remedy(project, monkeypatch):
    monkeypatch.setenv("WTERM_EMBEDDER", str(project / "nowhere"))
    (failed,) = [check for check in checks(project, load_settings(project)) if not check.ok]
    assert "index.embedder" in failed.remedy
