import pytest

RULES = ("npm test", "make lint-*", "cargo *")


def test_an_allow_rule_covers_commands_that_start_with_it(wrongly):
    commands = "npm test\nnpm test -- -u 2>&1 | tail\ncd src && make lint-py\ncargo build\ntimeout 60 npm test"
    assert not wrongly("allow", commands, allow=RULES)


def test_an_allow_rule_covers_nothing_around_its_command(wrongly):
    assert not wrongly("ask", r"""
        npm testx
        npm install
        npm test; touch a
        npm test $(touch a)
        npm test > README.md
        npm test $DATABASE_URL
        npm test --file=.env
        NODE_OPTIONS=--require=./x npm test
        ./npm test
        sudo npm test
        npm $(cat README.md)
    """, allow=RULES)  # fmt: skip


@pytest.mark.parametrize(
    ("command", "offer"),
    [
        ("npm test -- -u", "`npm test …`"),
        ("npm run build", "`npm run build …`"),
        ("cargo test --lib | tail", "`cargo test …`"),
        ("pytest -x tests", "`pytest …`"),
        ("PYTHONPATH=. timeout=1 pytest -x", "`PYTHONPATH=. timeout=1 pytest …`"),
        ("python3 -m pytest -x", "`python3 -m pytest …`"),
        ("python3 manage.py check", "`python3 manage.py …`"),
        ("uv run pytest -q", "`uv run pytest …`"),
        ("./build.sh fast", "`./build.sh …`"),
        ("git add -A && git commit -m \"$(cat <<'E'\nFix (it)\nE\n)\"", "`git add …`, `git commit …`"),
        ("make", "exactly `make`"),
        ("rm -rf build", "exactly `rm -rf build`"),
        ("git push origin main", "exactly `git push origin main`"),
        ("git config a.b c", "exactly `git config a.b c`"),
        ("sed -i s/a/b/ x", "exactly `sed -i s/a/b/ x`"),
        ("docker run alpine", "exactly `docker run alpine`"),
        (".venv/bin/wterm pane list", "exactly `.venv/bin/wterm pane list`"),
    ],
)
def test_always_offers_no_more_than_one_job(decide, command, offer):
    assert ", ".join(map(str, decide(command).offer)) == offer


@pytest.mark.parametrize(
    "command",
    [
        *("python3", "python3.12 -c pass", ".venv/bin/python -", "node -e 1", "bash", "sh -c ls", "/bin/zsh -i"),
        *("git -c a.b=c log", "sudo ls", "env touch a", "ls | xargs rm", "uv run", "uv run python", "npx -y x"),
        *("eval ls", "$X", "cat .env", "pytest > out", "cd .. && pytest", "rm src/*.py"),
    ],
)
def test_always_is_not_offered_where_it_would_cover_anything_or_not_help(decide, command):
    assert (decide(command).verdict, decide(command).offer) == ("ask", ())


@pytest.mark.parametrize("claim", [{"claimed_risky": True}, {"claimed_read_only": False}])
def test_the_models_doubt_makes_reading_ask_except_in_all(decide, claim):
    assert decide("ls", need=claim).verdict == "ask"
    assert decide("ls", "all", need=claim).verdict == "allow"


def test_a_rule_holds_for_a_command_that_the_model_says_writes_but_not_for_a_risky_one(decide):
    assert decide("npm test", need={"claimed_read_only": False}, allow=RULES).verdict == "allow"
    assert decide("npm test", need={"claimed_risky": True}, allow=RULES).verdict == "ask"


def test_a_readable_folder_is_read_unasked_but_for_its_secrets(decide):
    assert decide("cat ../lib/a.py", readable=("../lib",)).verdict == "allow"
    assert decide("cat ../lib/.env", readable=("../lib",)).verdict == "ask"


@pytest.mark.parametrize("mode", ["ask", "sandboxed", "all"])
def test_plan_mode_runs_only_what_reads(decide, mode):
    assert decide("git status", mode, planning=True).verdict == "allow"
    assert decide("npm test", mode, planning=True, allow=RULES).verdict == "deny"


def test_plan_mode_still_asks_about_a_private_read(decide):
    assert decide("cat .env", planning=True).verdict == "ask"


def test_a_command_that_no_system_could_run_is_refused(decide):
    assert decide("echo " + "x" * 200_000, "all").verdict == decide("ls\0", "all").verdict == "deny"
