import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.policy.secrets.shapes import MASK, holds_mask, mask_shapes
from common.secret_files import is_secret, is_secret_place
from tests.support.basics import write_files
from tests.support.clients import workbench

BODY = "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6kL9n"
TOKENS = [
    *(
        f"{prefix}{BODY}"
        for prefix in ("sk-", "sk-ant-api03-", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza", "hf_")
    ),
    *(f"sk_live_{BODY}", f"npm_{BODY}", "AKIA" + "Q7" * 8, f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
]
KEY = [
    "-----BEGIN RSA " + "PRIVATE KEY-----",
    BODY + "+/" + BODY[:22],
    BODY * 2,
    "c2hvcnQ=",
    "-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("token", TOKENS)
@pytest.mark.parametrize("around", ["{}", 'key = "{}"', "A={}\r\n", "line\\n{}"])
def test_a_known_shape_is_masked(token, around):
    assert mask_shapes(around.format(token)) == around.format(MASK)


@pytest.mark.parametrize("around", ["postgres://app:{}@db/x", "Authorization: Bearer {}", "aws_secret_access_key = {}"])
def test_a_secret_is_known_by_what_leads_it(around):
    assert mask_shapes(around.format(BODY)) == around.format(MASK)


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\n12\t", '"\n    "'])
def test_a_private_key_is_masked_however_its_lines_are_dressed(joint):
    assert mask_shapes(joint.join(KEY)) == joint.join([KEY[0], MASK, MASK, MASK, KEY[-1]])


@pytest.mark.parametrize("part", [KEY[:3], KEY[1:]])
def test_a_private_key_that_was_cut_is_masked(part):
    assert BODY not in mask_shapes("\n".join(part))


async def test_our_own_key_is_masked_whatever_its_shape(project, monkeypatch):
    monkeypatch.setenv("ODD_API_KEY", BODY)
    write_files(project, {"log": f"rejected: {BODY}"})
    async with workbench(project) as bench:
        assert holds_mask((await bench.call("read_files", files=["log"])).text)


@pytest.mark.parametrize(
    "text",
    [
        *("task-runner-configuration-for-all", "sk-learn-is-a-library-for-python", "9f86d081884c7d659a2feaa0c55ad015"),
        *("http://localhost:8080/a@b", "postgres://user:password@host", "https://u:${TOKEN}@host", "git@host:a/b.git"),
        *("Authorization: Bearer YOUR_ACCESS_TOKEN", f'if line == "{KEY[0]}":\n    parse(line)'),
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_shapes(text) == text


@given(st.lists(st.sampled_from([*TOKENS, *KEY, "\n", " ", "://a:", "@b", "x"])).map("".join))
def test_masking_keeps_every_line_in_its_place(text):
    assert mask_shapes(text).count("\n") == text.count("\n")


async def test_a_token_reaches_the_model_from_no_tool_and_its_mask_is_never_written_back(project):
    write_files(project, {"a.py": f'key = "{TOKENS[0]}"\n'})
    async with workbench(project, "edits") as bench:
        await bench.call("read_files", files=[{"path": "a.py"}])
        await bench.call("grep", pattern="key")
        await bench.call("run_command", command="cat a.py")
        assert repr(bench.events).count(MASK) == 3
        assert not (await bench.call("write", path="a.py", content=f'KEY = "{MASK}"\n')).ok


def test_secret_files_are_known_by_name():
    names = """.env a/.ENV.local prod.env .env~ .envrc id_ed25519 x/id_rsa_work site.key tls/server.pem a.p12 .netrc
        /h/.ssh/config /h/.aws/config /h/.config/gh/hosts.yml /h/.docker/config.json .git-credentials .npmrc
        /h/.config/wterm/credentials.json secrets.yaml terraform.tfstate /proc/1/environ /etc/shadow"""
    assert [name for name in names.split() if not is_secret(name)] == []


def test_their_harmless_neighbours_are_not_secret():
    names = """.env.example .env.local.sample example.env env.py .environment.md src/credentials.py id_rsa.pub keys.ts
        certifi/cacert.pem .env/lib/a.py pkg/credentials/load.go .docker/Dockerfile monkey .sshrc"""
    assert [name for name in names.split() if is_secret(name)] == []


def test_a_folder_is_judged_by_what_it_would_hold(project):
    write_files(project, {".env/bin/python": "", "credentials/a.go": "", ".ssh/config": ""})
    assert [is_secret_place(project / name) for name in (".env", "credentials", ".ssh")] == [False, False, True]
