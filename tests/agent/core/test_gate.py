import json

import pytest

from agent.core.gate import for_model
from agent.core.tools import schema_of
from agent.policy.secrets.shapes import mask_shapes
from tests.support.basics import write_files
from tests.support.clients import all_tools, workbench


@pytest.mark.parametrize(
    ("name", "arguments", "says"),
    [
        ("grap", "{}", "Did you mean grep?"),
        ("grep", '{"pattern": "x', "not valid JSON"),
        ("grep", "[" * 100_000, "not valid JSON"),
        ("grep", "[1]", "Wrong arguments"),
        ("grep", '{"pattern": "x", "colour": 1}', "colour"),
        ("write", "", 'It takes {"path": string, "content": string}'),
        ("write", " " * 10_000_001, "over the limit"),
    ],
    ids=range(7),
)
async def test_a_bad_call_is_told_what_is_wrong(project, name, arguments, says):
    async with workbench(project) as bench:
        result = await bench.agent.gate.run(name, arguments)
    assert not result.ok
    assert says in result.text


async def test_null_options_and_lists_in_strings_are_understood(project):
    write_files(project, {"a.txt": "plum\n"})
    async with workbench(project) as bench:
        assert "plum" in (await bench.call("grep", pattern="plum", path=None)).text
        assert "plum" in (await bench.call("read_files", files='[{"path": "a.txt"}]')).text


@pytest.mark.parametrize("offset", range(0, 45, 5))
def test_no_cut_leaves_part_of_a_secret(offset):
    token = "ghp_" + "Zq7Y" * 9
    text = "." * (500 - offset) + f" {token} " + "." * 50_000 + f" {token} " + "." * (500 - offset)
    assert "Zq7Y" not in for_model(text, 1000, mask_shapes)


def test_schemas_hold_only_what_every_provider_takes():
    text = json.dumps([schema_of(tool) for tool in all_tools().values()])
    assert not [word for word in ('"$ref"', '"$defs"', '"anyOf"', '"additionalProperties"', '"null"') if word in text]
    assert all(tool.description for tool in all_tools().values())
