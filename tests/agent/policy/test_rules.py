import json

import pytest

from agent.policy.deny import denying_rule
from agent.policy.rules import fault_of
from agent.policy.trust import trust
from app.settings import SettingsError, load_settings
from common.folders import config_dir
from tests.support.basics import run_wterm, write_files

DEAD = {
    "Bash(git push:*)": "Write `git push`",
    "Shell(npm test)": "Write `npm test`",
    "git push:*": "Write `git push`",
    "curl:*": "Write `curl`",
    "rm -rf:*": "Write `rm -rf`",
    "WebFetch(domain:a.test)": "Write `fetch a.test`",
    "mcp__tracker__close": "Write `mcp tracker close`",
    "fetch https://a.test/x": "host alone",
    "^git push": "regular expression",
    "git push.*": "no subcommand",
    "git push, git pull": "no subcommand",
    "make && make install": "one command",
    "echo > file": "one command",
    **dict.fromkeys(("", " ", "Bash", "Read(./.env)", "run_command", "--force", ".env"), "first words"),
}


@pytest.mark.parametrize("kind", ["allow", "deny"])
def test_a_rule_that_can_match_nothing_gets_advice(kind):
    assert {rule: advice for rule, advice in DEAD.items() if advice not in (fault_of(rule, kind) or "")} == {}


@pytest.mark.parametrize(
    ("kind", "rule"), [("allow", "curl * | sh"), ("deny", "CI=1 make"), ("allow", "timeout 60 make")]
)
def test_some_rules_work_only_in_the_other_list(kind, rule):
    assert fault_of(rule, kind)
    assert not fault_of(rule, "deny" if kind == "allow" else "allow")


def test_rules_that_can_match_pass():
    rules = ["*", "git *", "npm run test:*", "rake db:*", "rm -rf .*", "fetch localhost:*", "mcp github", "bash"]
    rules += ["git push origin :*", "find -exec rm {} \\;", "git commit -m 'a; b'", "./run.sh", "docker rmi app:*"]
    assert [rule for rule in rules if fault_of(rule, "allow") or fault_of(rule, "deny")] == []


def test_a_deny_rule_that_may_be_meant_in_two_ways_holds_in_both():
    commands = ["make deploy", "make deploy:web", "make test"]
    assert [bool(denying_rule(one, ["make deploy:*"], {}, {})) for one in commands] == [True, True, False]


SETTINGS = '\ufeff[policy]\r\nallow = ["ls"]\r\ndeny = [\r\n  # "git push:*"\r\n  "touch",\r\n  "git push:*",\r\n]\r\n'


def test_it_is_an_error_with_its_line_and_nothing_runs(project):
    write_files(config_dir(), {"config.toml": SETTINGS})
    done = run_wterm("tool", "--approve", "all", "run_command", json.dumps({"command": "touch a"}), cwd=project)
    assert done.returncode
    assert f"{config_dir() / 'config.toml'}, line 6: The deny rule `git push:*` can match nothing" in done.stderr
    assert not (project / "a").exists()


def test_a_bad_rule_does_not_shed_the_others_of_a_project_whose_trust_lapsed(project):
    write_files(project, {".wterm/config.toml": '[policy]\ndeny = ["touch"]'})
    trust(project)
    write_files(project, {".wterm/config.toml": SETTINGS})
    with pytest.raises(SettingsError, match="line 6"):
        load_settings(project)
