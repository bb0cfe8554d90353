"""`wterm pane`, and the same through `wterm mcp`."""

import json
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from tests.support.basics import WTERM, needs, run_wterm, wait_for, write_files
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import LEADER, PROMPT
from tests.support.sessions import detach

SECRET = "Vx93madeUp41QkLz77"


def pane(*words, **options):
    return run_wterm("pane", *words, cwd="/", **options)


def panes(*words):
    return json.loads(pane("list", "--json", *words).stdout)


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=needs(name)) for name in ("zsh", "fish"))])
def test_run_types_at_the_prompt_and_gives_the_output_and_status(launch, home, shell):
    fish_prompt = f"set fish_greeting\nfunction fish_prompt; echo -n '{PROMPT} '; end\n"
    write_files(home, {".zshrc": f"PS1='{PROMPT} '\n", ".config/fish/config.fish": fish_prompt})
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    outer = launch(env={"WTERM_TERMINAL_SHELL": shell}).ready()
    outer.send("half typed")
    outer.until("half typed")
    ran = pane("run", "1", "sh -c 'printf \"a\\tb\\n\"; exit 3'")
    assert (ran.stdout, ran.stderr, ran.returncode) == ("a\tb\n", "", 3)
    assert pane("run", "1", "cd /usr\necho $PWD").stdout == "/usr\n"
    assert pane("run", "1", "echo", "several", "words").stdout == "several words\n"
    outer.until("several words")
    assert [(one["id"], one["directory"], one["command"]) for one in panes()] == [("1", "/usr", "")]


def test_run_returns_for_what_makes_no_block_and_for_the_shells_exit(outer):
    assert (pane("run", "1", "# a comment").returncode, pane("run", "1", "# a comment").stdout) == (0, "")
    broken = pane("run", "1", "echo )")
    assert (broken.returncode, "syntax error" in broken.stdout) == (2, True)
    assert pane("run", "1", "exit 6").returncode == 6
    assert outer.wait() == 6


def test_a_busy_pane_is_read_and_sent_to_but_not_run_in(outer):
    started = pane("run", "1", "--timeout", "0.2", "read -p 'word? ' word; echo got $word; sleep 600")
    assert (started.returncode, "still running in pane 1" in started.stderr) == (124, True)
    assert panes()[0]["command"].startswith("read -p")
    refused = pane("run", "1", "echo no")
    assert (refused.returncode, "not at its prompt" in refused.stderr) == (1, True)
    pane("send", "1", "sesame", "--key", "enter")
    wait_for(lambda: "word? sesame\ngot sesame\n[still running" in pane("read", "1").stdout)
    pane("send", "1", "\x03")
    assert pane("run", "1", "echo free").stdout == "free\n"
    assert pane("read", "1", "--blocks", "1").stdout.startswith("$ echo free\nfree\n[exit status 0")


def test_a_caller_that_gives_up_frees_the_pane(outer):
    with subprocess.Popen([WTERM, "pane", "run", "1", "sleep 600"]) as caller:
        wait_for(lambda: panes()[0]["command"])
        assert "another caller's command" in pane("run", "1", "true").stderr
        caller.kill()
    pane("send", "1", "--key", "ctrl+c")
    assert pane("run", "1", "true").returncode == 0


def test_a_full_screen_program_is_read_as_its_screen(outer):
    outer.send(r"printf '\e[?1049h\e[H%s' drawn; read", "\r")
    outer.until_gone(PROMPT)
    wait_for(lambda: pane("read", "1").stdout == "drawn\n")


def test_split_works_detached_and_never_takes_the_keyboard(launch, folder):
    (folder / "sub").mkdir()
    outer = launch().ready()
    assert pane("split", "--directory", folder / "sub").stdout == "2\n"
    assert pane("run", "2", "echo $WTERM_PANE ${PWD##*/}").stdout == "2 sub\n"
    outer.run("echo typed in $WTERM_PANE")
    outer.until("typed in 1")
    detach(outer)
    assert pane("split", "2", "--down").stdout == "3\n"
    assert pane("run", "3", "stty size").stdout == "10 39\n"


def test_it_means_its_own_session_else_the_only_one_else_the_named(launch):
    assert "No session is running" in pane("list").stderr
    first, second = launch("attach", "one").ready(), launch("attach", "two").ready()
    assert "--session: two, one" in pane("list").stderr
    first.run(f"{WTERM} pane split")
    second.run(f"env -i HOME=$HOME {WTERM} pane split; {WTERM} pane split")
    assert (len(panes("--session", "one")), len(panes("--session", "two"))) == (2, 3)
    assert pane("--session", "one", "run", "2", "true").returncode == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("read", "9"), "There is no pane '9'. There are: 1."),
        (("run", "1", " "), "no command"),
        (("run", "1", "echo [masked secret]"), "masked secret"),
        (("run", "1", "true", "--timeout", "0"), "> 0"),
        (("send", "1", "--key", "nokey"), "nokey"),
        (("split", "--directory", "/no/such"), "not a folder"),
    ],
)
def test_bad_input_gets_a_message(outer, words, message):
    done = pane(*words)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_all_that_comes_out_is_masked(launch, project):
    write_files(project, {".env": f"DB_PASSWORD={SECRET}\nHOST=inner\n", ".gitignore": ".env\n"})
    launch(cwd=project, env={"SHOP_TOKEN": SECRET[::-1]}).ready()
    outputs = [
        pane("run", "1", "echo $SHOP_TOKEN; cut -d= -f2 .e*").stdout,
        pane("read", "1", "--blocks", "0").stdout,
        pane("run", "1", "--timeout", "0.1", f"sh -c 'sleep 600' {SECRET}").stdout + pane("list").stdout,
        pane("read", "1").stdout,
    ]
    assert [(SECRET in one or SECRET[::-1] in one, "[masked secret]" in one) for one in outputs] == [(False, True)] * 4
    pane("send", "1", "\x03")
    assert "withheld" in pane("run", "1", "cat .env").stdout
    assert "inner" not in pane("read", "1", "--blocks", "0").stdout


def test_the_leader_key_is_only_text_and_wterm_asks_requests_cannot_be_answered(launch, folder):
    with ModelServer(Reply(calls=[("run_command", {"command": "touch made"})]), "Done.") as server:
        outer = launch(env=server.env(), columns=120).ready()
        pane("send", "1", f"{LEADER}c")
        assert len(panes()) == 1
        outer.send(f"\x15{WTERM} ask go\r")
        outer.until("y accepts", 90)
        refused = pane("send", "1", "y\r")
        assert (refused.returncode, "only the user may answer" in refused.stderr) == (1, True)
        outer.send("n\r")
        outer.until("Done.")
    assert not (folder / "made").exists()


async def test_mcp_reads_panes_and_drives_them_only_if_asked_to(launch, project, home):
    launch(env={"SHOP_TOKEN": SECRET}).ready()

    def server(*flags):
        env = {"HOME": str(home), "WTERM_EMBEDDER": "none"}
        return Client(StdioServerParameters(command=WTERM, args=["mcp", *flags], cwd=project, env=env))

    async def call(client, name, **arguments):
        result = await client.call_tool(name, arguments)
        return result.content[0].text, result.is_error

    async with server("--drive-panes") as client:
        assert await call(client, "split_pane") == ("The new pane's id is 2.", False)
        ran = await call(client, "run_in_pane", id=2, command="echo $SHOP_TOKEN; false")
        assert ran == ("[masked secret]\n[exit status 1]", False)
        assert await call(client, "run_in_pane", id="2") == ("command: Field required", True)
        assert not (await call(client, "send_to_pane", id="2", text="true", keys=["enter"]))[1]
    async with server() as client:
        assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
        assert [one["id"] for one in json.loads((await call(client, "list_panes"))[0])] == ["1", "2"]
        assert "[masked secret]\n[exit status 1" in (await call(client, "read_pane", id="2"))[0]
        assert "There is no tool" in (await call(client, "run_in_pane", id="2", command="true"))[0]
