import pytest

from app.terminal.pane_agents import agent_named_by


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("claude --resume", "Claude Code"),
        ("node --no-warnings /usr/lib/node_modules/@google/gemini-cli/dist/index.js", "Gemini CLI"),
        ("npm exec @openai/codex@latest", "Codex"),
        ("/opt/v/bin/python3.12 /opt/v/bin/aider", "Aider"),
        ("python /v/bin/wterm draft run --in 0b16c035 -- opencode", "OpenCode"),
        ("env A=1 cursor-agent", "Cursor"),
        ("vim claude", ""),
        ("node server.js codex", ""),
        ("npm install @openai/codex", ""),
    ],
)
def test_which_command_lines_are_agents(line, name):
    assert agent_named_by(line.split()) == name
