import stat

import pytest

from agent.acp.client import connect
from agent.core.conversations.conversation import Conversation
from agent.features.agent import Agent
from agent.policy import log
from agent.policy.authorizer import Refused
from agent.policy.permissions import Action, ReadPath, RunCommand
from agent.protocol.client import NobodyToAsk, Verdict
from common.errors import WtermError
from common.folders import config_dir, data_dir
from tests.support.basics import run_wterm, write_files
from tests.support.clients import workbench


@pytest.fixture
async def bench(project):
    async with workbench(project) as bench:
        yield bench


def child_of(bench, root, mode):
    child = Agent(Conversation(root), bench.agent.settings, bench.client, bench.events.append, connect, bench.agent)
    child.context.mode = mode
    return child


async def asks(bench, need, answer="yes", agent=None):
    before, bench.client.answers = len(bench.client.approvals), [Verdict(answer)]
    await (agent or bench.agent).authorizer.authorize(need)
    return len(bench.client.approvals) > before


async def test_always_covers_the_prefix_in_that_project_and_no_more(bench, project):
    assert await asks(bench, RunCommand("npm test"), "always")
    assert bench.client.approvals[0].always == "`npm test …` in this project"
    async with workbench(project) as later, workbench(project.parent) as elsewhere:
        assert not await asks(later, RunCommand("npm test -- -u"))
        assert await asks(later, RunCommand("npm install"))
        assert await asks(later, RunCommand("cd .. && npm test"))
        assert await asks(elsewhere, RunCommand("npm test"))


async def test_always_remembers_nothing_where_it_was_not_offered(bench):
    await asks(bench, RunCommand("python3 -c pass"), "always")
    assert await asks(bench, RunCommand("python3 -c pass"))


async def test_what_is_always_allowed_can_be_listed_and_forgotten(bench):
    await asks(bench, RunCommand("make test"), "always")
    assert await bench.command("allowed") == "1. `make test …`"
    with pytest.raises(WtermError):
        await bench.command("allowed", "forget 2")
    await bench.command("allowed", "forget 1")
    assert await asks(bench, RunCommand("make test"))


async def test_always_for_a_read_covers_that_folder_but_not_its_secrets(bench, project):
    await asks(bench, ReadPath(project.parent / "lib/a.py"), "always")
    assert not await asks(bench, ReadPath(project.parent / "lib/b.py"))
    assert await asks(bench, ReadPath(project.parent / "lib/.env"))
    assert await asks(bench, ReadPath(project.parent / "c.py"))


async def test_rules_match_what_an_act_would_be_remembered_as(project):
    async with workbench(project, policy={"allow": ["mcp docs", "*"], "deny": ["mcp docs erase"]}) as bench:
        assert not await asks(bench, Action("Call?", "", grant="mcp docs search"))
        assert await asks(bench, Action("Call?", "", grant="mcp mail send"))
        with pytest.raises(Refused, match="deny rule"):
            await asks(bench, Action("Call?", "", grant="mcp docs erase"))


async def test_an_act_can_insist_on_asking(bench):
    bench.context.mode = "all"
    assert await asks(bench, Action("See the screen?", "", always_asks=True))


async def test_with_nobody_to_ask_the_model_is_told_why(bench):
    def nobody(approval):
        raise NobodyToAsk("There is nobody to ask.")

    bench.client.answers = [nobody]
    with pytest.raises(Refused, match=r"writes to out.*nobody"):
        await bench.agent.authorizer.authorize(RunCommand("ls > out"))


async def test_plan_mode_that_starts_during_the_question_wins(bench):
    def plan_then_approve(approval):
        bench.context.planning = True
        return Verdict("yes")

    bench.client.answers = [plan_then_approve]
    with pytest.raises(Refused, match="plan mode"):
        await bench.agent.authorizer.authorize(RunCommand("touch a"))


async def test_a_child_has_no_right_that_its_parent_lacks(bench, project):
    child = child_of(bench, project.parent, "all")
    assert await asks(bench, RunCommand("touch a"), agent=child)
    assert await asks(bench, ReadPath(project.parent / "a"), agent=child)
    bench.context.planning = True
    with pytest.raises(Refused):
        child.authorizer.why_write_asks(project / "a")


async def test_a_childs_worktree_is_its_project(bench, project):
    bench.context.mode = "edits"
    child = child_of(bench, data_dir() / "drafts/one", "edits")
    assert child.authorizer.why_write_asks(child.context.root / "a.py") is None
    assert child.authorizer.why_write_asks(project / "a.py")


@pytest.mark.parametrize(
    "name",
    [
        *(".env", "keys/a.pem", ".git/hooks/pre-commit", "sub/.GIT/config", ".g\u200cit/config", ".wterm/config.toml"),
        *(".mcp.json", ".cursor/mcp.json", "../outside"),
    ],
)
async def test_edits_mode_still_asks_about_what_is_no_ordinary_file(bench, project, name):
    bench.context.mode = "edits"
    assert bench.agent.authorizer.why_write_asks((project / name).resolve())
    assert bench.agent.authorizer.why_write_asks(project / ".gitignore") is None


async def test_the_target_of_a_linked_settings_file_is_guarded_too(bench, project):
    bench.context.mode = "edits"
    (project / ".mcp.json").symlink_to("servers.json")
    assert bench.agent.authorizer.why_write_asks(project / "servers.json")


async def test_every_write_asks_where_the_home_folder_is_the_project(home):
    async with workbench(home, "edits") as bench:
        assert bench.agent.authorizer.why_write_asks(config_dir() / "config.toml")
        assert bench.agent.authorizer.why_write_asks(home / ".bashrc")
        assert bench.agent.authorizer.why_write_asks(home / "notes.txt")


async def test_every_decision_is_logged_privately_with_secrets_masked_and_controls_visible(bench, project):
    await asks(bench, RunCommand("ls"))
    await asks(bench, RunCommand(f"login ghp_{'a1' * 18} '\x1b[2J'"))
    with pytest.raises(Refused):
        await asks(bench, ReadPath(project / ".env"), "no")
    assert [line.split(None, 2)[2].partition("  (")[0] for line in (await bench.command("log")).split("\n")] == [
        "allowed   run ls",
        "approved  run login [masked secret] '\\x1b[2J'",
        "rejected  read .env",
    ]
    assert stat.S_IMODE(log.log_file(project).stat().st_mode) == 0o600


def test_the_log_stays_bounded_and_outlives_a_torn_line(project, monkeypatch):
    monkeypatch.setattr(log, "MAX_BYTES", 1000)
    for number in range(100):
        log.record(project, "c", "ask", "run", f"step {number}", "allowed", "")
    with log.log_file(project).open("a") as file:
        file.write('{"version": 1, "ti')
    assert "step 99" in log.latest(project, 3)
    assert sum(file.stat().st_size for file in log.log_file(project).parent.iterdir()) < 2500


def test_the_policy_command_prints_the_verdict_and_why_and_runs_nothing(project):
    write_files(config_dir(), {"config.toml": '[policy]\ndeny = ["git push"]\n'})
    printed = [run_wterm("policy", command, cwd=project).stdout for command in ("ls", "ls > a", "git push")]
    assert printed == ["allow\nit only reads\n", "ask\nit writes to a\n", "deny\nthe deny rule `git push` names it\n"]
    assert not (project / "a").exists()


async def test_an_edited_command_runs_in_place_of_the_models_unless_a_rule_denies_it(project):
    async with workbench(project, policy={"deny": ["rm"]}) as bench:
        bench.client.answers += [Verdict("yes", edited="touch b"), Verdict("yes", edited="rm b")]
        edited, denied = [await bench.call("run_command", command="touch a") for _ in range(2)]
    assert ("what ran: touch b" in edited.text, denied.ok, [path.name for path in project.glob("[ab]")]) == (
        True,
        False,
        ["b"],
    )
    assert "you edited it" in log.latest(project, 5)


@pytest.mark.parametrize(("mode", "questions"), [("all", 1), ("edits", 2)])
async def test_a_request_is_decided_again_under_a_new_mode(bench, mode, questions):
    bench.client.answers.append(lambda _: bench.agent.configure(mode=mode) or Verdict("again"))
    assert ((await bench.call("run_command", command="touch a")).ok, len(bench.client.approvals)) == (True, questions)
