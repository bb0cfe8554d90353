"""No program is given the mask of a secret to write."""

import pytest

from agent.policy.secrets.shapes import MASK
from agent.protocol.terminals import PaneView
from tests.support.basics import write_files
from tests.support.clients import workbench

ESCAPED = MASK.replace("[", r"\[").replace("]", r"\]")


@pytest.mark.parametrize("mode", ["ask", "all"])
@pytest.mark.parametrize(
    "command",
    [
        f"echo 'key={MASK}' > f",
        f"tee f <<END\nkey={MASK}\nEND",
        f"sed -i.old 's/real/{ESCAPED}/' f",
        f"""python3 -c "open('f', 'w').write('{MASK}')" """,
        "echo [masked\\ secret] > f",
    ],
)
async def test_a_command_that_could_write_it_is_refused_before_anyone_is_asked(project, mode, command):
    write_files(project, {"f": "key=real\n"})
    async with workbench(project, mode) as bench:
        assert "mask of a secret" in (await bench.call("run_command", command=command, is_read_only=True)).text
        assert bench.client.approvals == []
    assert (project / "f").read_text() == "key=real\n"


@pytest.mark.parametrize("mode", ["ask", "all"])
@pytest.mark.parametrize("command", [f"grep -rlF '{MASK}' .", f"git grep --untracked -l '{ESCAPED}' | head -5"])
async def test_it_can_be_searched_for(project, mode, command):
    write_files(project, {"spoiled": f"{MASK}\n"})
    async with workbench(project, mode) as bench:
        assert "spoiled" in (await bench.call("run_command", command=command)).text


@pytest.mark.parametrize(
    "inputs",
    [
        [{"text": f"{MASK}\n"}],
        [{"paste": MASK, "keys": ["enter"]}],
        [{"text": MASK[:4]}, {"text": f"{MASK[4:]}\n"}],
    ],
)
async def test_it_is_not_typed_into_a_command(project, inputs):
    async with workbench(project, "all") as bench:
        await bench.call("run_command", command="cat > f", wait_seconds=0.1)
        results = [await bench.call("write_to_command", handle=1, **one) for one in inputs]
        assert "mask of a secret" in results[-1].text
    assert (project / "f").read_text() == ""


async def test_it_is_not_typed_into_the_users_pane_or_given_to_a_debugger(project):
    async with workbench(project, "all") as bench:

        async def read_pane(blocks):
            return PaneView(str(project), f"$ echo {MASK[:4]}", False, ())

        bench.client.terminals.read_pane = read_pane
        for paste in (f"; echo {MASK} > f", f"{MASK[4:]} > f"):
            assert "mask of a secret" in (await bench.call("write_to_command", handle=0, paste=paste)).text
        assert "mask of a secret" in (await bench.call("debug", action="launch", program="a.py", args=[MASK])).text
