from agent.changes.files import ProjectFiles
from agent.core.prompt.rules import nested_rules
from agent.features.setup.survey import draft_rules
from tests.support.basics import git, write_files


def test_rules_and_the_survey_see_tracked_files_that_gitignore_matches(project):
    write_files(project, dict.fromkeys(["lib/AGENTS.md", "lib/a.go", "out/AGENTS.md", "out/a.go"], ""))
    write_files(project, {".gitignore": "lib/\nout/\n"})
    git(project, "add", "-f", "lib")
    assert nested_rules(ProjectFiles(project)) == [project / "lib/AGENTS.md"]
    draft = draft_rules(ProjectFiles(project))
    assert ("`lib/`" in draft, "`out/`" in draft) == (True, False)
