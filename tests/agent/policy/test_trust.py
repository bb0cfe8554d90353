import pytest

from agent.policy.health import checks
from agent.policy.trust import is_trusted, trust, untrusted_notice
from agent.protocol.client import Verdict
from common.errors import WtermError
from common.folders import data_dir
from tests.support.basics import run_wterm, write_files
from tests.support.clients import workbench


@pytest.fixture(autouse=True)
def own_settings(project):
    write_files(project, {".wterm/config.toml": '[policy]\nallow = ["touch"]\n'})


def test_a_projects_settings_hold_only_between_trust_and_revoke(project):
    def verdict():
        return run_wterm("policy", "touch a", cwd=project).stdout.split()[0]

    assert verdict() == "ask"
    assert 'allow = ["touch"]' in run_wterm("trust", cwd=project).stdout
    assert verdict() == "allow"
    run_wterm("trust", "--revoke", cwd=project)
    assert verdict() == "ask"


def test_show_trusts_nothing(project):
    assert "is not trusted" in run_wterm("trust", "--show", cwd=project).stdout
    assert not is_trusted(project)


@pytest.mark.parametrize("name", [".wterm/config.toml", ".mcp.json"])
def test_trust_lapses_when_settings_change_or_appear(project, name):
    trust(project)
    assert untrusted_notice(project) is None
    write_files(project, {name: "# new"})
    assert not is_trusted(project)
    assert f"{name} changed" in untrusted_notice(project)


def test_the_notice_and_the_doctor_speak_only_where_there_are_settings(project):
    assert "/trust" in untrusted_notice(project)
    assert [check.ok for check in checks(project) if check.name == "trust"] == [False]
    assert untrusted_notice(project / ".wterm") is None


@pytest.mark.parametrize("answer", ["yes", "no"])
async def test_the_slash_command_shows_the_settings_and_confirms(project, answer):
    async with workbench(project) as bench:
        bench.client.answers = [Verdict(answer)]
        await bench.command("trust")
    assert 'allow = ["touch"]' in bench.client.approvals[0].subject
    assert is_trusted(project) == (answer == "yes")


async def test_settings_that_change_during_the_question_are_not_trusted(project):
    def change_then_approve(approval):
        write_files(project, {".wterm/config.toml": 'approve = "all"'})
        return Verdict("yes")

    async with workbench(project) as bench:
        bench.client.answers = [change_then_approve]
        await bench.command("trust")
    assert not is_trusted(project)


def test_a_newer_record_gives_no_trust_and_is_left_alone(project):
    trust(project)
    [record] = (data_dir() / "trust").iterdir()
    record.write_text(newer := record.read_text().replace('"version": 1', '"version": 2'))
    assert not is_trusted(project)
    with pytest.raises(WtermError, match="newer"):
        trust(project)
    assert record.read_text() == newer
