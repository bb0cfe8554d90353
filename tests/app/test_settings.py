import pytest

from agent.policy.trust import trust
from app.settings import SettingsError, load_settings
from tests.support.basics import write_files


def save(home, content):
    write_files(home, {".config/wterm/config.toml": content})


def test_flags_win_over_variables_and_those_over_the_file(home, monkeypatch):
    save(home, 'model = "a/file"\napprove = "edits"\nmax_steps = 5\n')
    monkeypatch.setenv("WTERM_MODEL", "a/variable")
    monkeypatch.setenv("WTERM_MAX_STEPS", "7")
    monkeypatch.setenv("WTERM_TEAM_URL", "http://localhost:1")
    settings = load_settings(model="a/flag", approve=None)
    assert (settings.model, settings.max_steps, settings.approve) == ("a/flag", 7, "edits")
    assert (settings.team.url, settings.index.embedder) == ("http://localhost:1", "none")


def test_a_bom_crlf_and_blank_lines_make_no_difference(home):
    save(home, '\ufeff\r\nmodel = "a/b"\r\n\r\n[terminal]\r\nscrollback = 50\r\n')
    assert (load_settings().model, load_settings().terminal.scrollback) == ("a/b", 50)


def test_letter_case_and_hyphens_make_no_difference_but_in_names_that_the_user_chose(home, monkeypatch):
    save(home, 'Approve = "Edits "\nMAX-STEPS = 5\n[MCP.Servers.My-Db]\nCommand = ["Db"]\nEnv = {Key = "V"}\n')
    monkeypatch.setenv("WTERM_TERMINAL_LOGIN", "NEVER")
    settings = load_settings()
    assert (settings.approve, settings.max_steps, settings.terminal.login) == ("edits", 5, "never")
    assert (settings.mcp.servers["My-Db"].command, settings.mcp.servers["My-Db"].env) == (("Db",), {"Key": "V"})


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ('model = "a"\nmodel\n', "line 2"),
        (
            '# approve = "ask"\n\napprove = "sometimes"\n',
            "line 3: .* one of all, ask, draft, edits, sandboxed, not 'sometimes'",
        ),
        (
            'model = "a"\n[terminal]\n# note\nscrolback = 5\n',
            "line 4: Unknown setting `scrolback`. Did you mean `scrollback`",
        ),
        ('[terminal]\nmouse = false\nmodel = "a"\n', "line 3: .* belongs above the first"),
        ('theme = "dark"\n', r"line 1: .* belongs under \[terminal\]"),
        ('\n[policy]\ndeny = "rm"\n', "line 3: `policy.deny` is a list"),
        ('model = "a"\nModel = "b"\n', "`model` is set twice"),
        ('\n[Terminal]\nNotify-Seconds = "soon"\n', "line 3: .* in `terminal.notify_seconds`"),
        ("model = ollama/qwen3\n", 'line 1.* like name = "text"'),
        ('[agents.a]\ncommand = ["x"]\n[policy]\ndeny = [1]\n', "line 4"),
        ("version = 2\nlater = 1\n", "line 1: .* newer wterm"),
        ('model = "a"'.encode("utf-16"), "not UTF-8"),
    ],
    ids=range(12),
)
def test_a_bad_file_names_its_line(home, content, says):
    save(home, content)
    with pytest.raises(SettingsError, match=says):
        load_settings()


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("WTERM_MAX_STEPS", "many")
    with pytest.raises(SettingsError, match="WTERM_MAX_STEPS"):
        load_settings()


def test_a_projects_file_counts_once_trusted_and_cannot_drop_a_deny_rule(project, home):
    save(home, '[policy]\ndeny = ["rm"]\n')
    write_files(project, {".wterm/config.toml": 'approve = "all"\n[policy]\ndeny = ["curl"]\n'})
    assert load_settings(project).approve == ""
    trust(project)
    assert (load_settings(project).approve, load_settings(project).policy.deny) == ("all", ("rm", "curl"))


def test_only_a_projects_deny_rules_outlast_its_trust(project):
    write_files(project, {".wterm/config.toml": 'approve = "all"\n[policy]\ndeny = ["curl"]\nallow = ["make"]\n'})
    assert load_settings(project).policy.deny == ()
    trust(project)
    write_files(project, {".mcp.json": "{}"})
    settings = load_settings(project)
    assert (settings.approve, settings.policy.allow, settings.policy.deny) == ("", (), ("curl",))


def test_a_server_does_not_follow_a_model_of_another_provider(home):
    save(home, 'model = "openai/local"\napi_base = "http://localhost:1/v1"\n')
    assert load_settings(model="openai/other").api_base == "http://localhost:1/v1"
    assert load_settings(model="anthropic/claude").api_base == ""
