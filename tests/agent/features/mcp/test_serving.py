"""`wterm mcp`, through the SDK's own client."""

import os

from mcp import Client, StdioServerParameters

from tests.support.basics import WTERM, run_wterm, write_files

SOURCE = "def parse_invoice(text):\n    return text.split()\n\n\ndef main():\n    parse_invoice('a b')\n"


async def test_other_agents_get_search_the_graph_and_the_panes_and_nothing_that_writes(project, tmp_path):
    write_files(project, {"bills.py": SOURCE, "../outside/hidden.py": "print('hidden')\n"})
    env = os.environ | {"WTERM_APPROVE": "all"}
    async with Client(StdioServerParameters(command=WTERM, args=["mcp", "--root", str(project)], env=env)) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            return not result.is_error, result.content[0].text

        assert [tool.name for tool in (await client.list_tools()).tools] == [
            "search_codebase",
            "code_graph",
            "ast_search",
            "list_panes",
            "read_pane",
        ]
        assert "def parse_invoice" in (await call("search_codebase", query="parse an invoice"))[1]
        assert "main" in (await call("code_graph", symbol="parse_invoice", relation="callers"))[1]
        assert "bills.py:6" in (await call("ast_search", pattern="parse_invoice($X)", language="python"))[1]

        assert not (await call("code_graph", relation="nonsense"))[0]
        assert not (await call("write", path="a", content=""))[0]
        ok, text = await call("ast_search", pattern="print($X)", language="python", path=str(tmp_path / "outside"))
        assert not ok
        assert "'hidden'" not in text


def test_it_ends_when_its_input_does(project):
    done = run_wterm("mcp", cwd=project, input="not json\n")
    assert (done.returncode, done.stderr) == (0, "")
