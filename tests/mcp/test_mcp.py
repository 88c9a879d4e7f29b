"""`dreamstore mcp`, through the SDK's client."""

import os

import anyio
import pytest
from mcp import Client as Host
from mcp import StdioServerParameters

from dreamstore.cli.options import InScope
from dreamstore.mcp.server import build_server
from tests.support.server import COMMAND


def assistant(**options):
    """A function that calls one tool, and returns its result or the text of its error."""
    at = InScope(**options)
    server = build_server(at.connect, store=at.store, file_store="files", home=at.exact, reach=at.reach)

    async def call(tool, arguments):
        async with Host(server) as host:
            return await host.call_tool(tool, arguments)

    def use(tool, **arguments):
        result = anyio.run(call, tool, arguments)
        return f"ERROR {result.content[0].text}" if result.is_error else result.structured_content

    return use


def recalled(use, query):
    return [memory["text"] for memory in use("recall", query=query)["memories"]]


def test_a_host_remembers_recalls_and_forgets_over_stdio(client):
    async def converse():
        launch = StdioServerParameters(command=COMMAND, args=["mcp", "--tenant", "t1"], env=dict(os.environ))
        async with Host(launch) as host:
            tools = (await host.list_tools()).tools
            await host.call_tool("remember", {"text": "I am allergic to hazelnuts."})
            [memory] = (await host.call_tool("recall", {"query": "allergies"})).structured_content["memories"]
            owner = client.get_memory("default", memory_id=memory["memory_id"]).memory.scope.tenant_id
            await host.call_tool("forget", {"memory_id": memory["memory_id"]})
            return tools, memory, owner, (await host.call_tool("recall", {"query": "allergies"})).structured_content

    tools, memory, owner, after = anyio.run(converse)

    assert (memory["text"], owner, after["memories"]) == ("I am allergic to hazelnuts.", "t1", [])
    arguments = {name for tool in tools for name in tool.input_schema["properties"]}
    assert arguments == {
        "text",
        "query",
        "limit",
        "memory_id",
        "directory",
        "path",
        "new_path",
        "content",
        "old_text",
        "new_text",
    }


@pytest.mark.parametrize("other", [{"tenant": "me2"}, {"app": "shop"}, {"agent": "b"}, {"agent": "a", "run": "r2"}])
def test_no_tool_reaches_outside_the_scope(served, other):
    owner, outsider = assistant(agent="a", run="r1"), assistant(**other)
    [kept] = owner("remember", text="The key is under the blue pot.")["decisions"]
    owner("write_file", path="/secret.md", content="The key is under the blue pot.")

    assert outsider("forget", memory_id=kept["memory_id"]) == outsider("forget", memory_id="0" * 32)
    assert outsider("recall", query="key", tenant="me", scope={"tenantId": "me"})["memories"] == []
    assert outsider("list_files")["paths"] == outsider("search_files", query="key")["files"] == []
    for tool in ("read_file", "delete_file"):
        assert outsider(tool, path="/secret.md").startswith("ERROR")
    assert recalled(owner, "key") == ["The key is under the blue pot."]


def test_with_no_agent_or_run_the_scope_is_the_whole_tenant(served):
    [kept] = assistant(agent="a", run="r1")("remember", text="My bike is green.")["decisions"]
    use = assistant()

    assert recalled(use, "bike") == ["My bike is green."]
    assert use("forget", memory_id=kept["memory_id"]) == {"result": "Forgotten."}


def test_the_file_tools(served):
    use = assistant()
    assert use("list_files")["paths"] == use("search_files", query="tea")["files"] == recalled(use, "tea") == []

    use("write_file", path="plans/a.md", content="draft")
    use("write_file", path="/plans/a.md", content="Buy tea. Buy jam.")
    assert "more than once" in use("edit_file", path="/plans/a.md", old_text="Buy", new_text="Sell")
    assert "not in the file" in use("edit_file", path="/plans/a.md", old_text="milk", new_text="")
    use("edit_file", path="/plans/a.md", old_text="jam", new_text="honey")
    use("move_file", path="/plans/a.md", new_path="/plans/b.md")

    assert use("read_file", path="/plans/b.md") == {"result": "Buy tea. Buy honey."}
    assert use("list_files", directory="plans")["paths"] == ["/plans/b.md"]
    assert [file["path"] for file in use("search_files", query="honey")["files"]] == ["/plans/b.md"]
    use("delete_file", path="/plans/b.md")
    assert use("list_files")["paths"] == []


def test_a_failure_is_told_to_the_model(served, tmp_path):
    assert "dreamstore serve" in assistant(data_dir=tmp_path / "empty")("recall", query="tea")
    assert "memory store not found" in assistant(store="misspelt")("recall", query="tea")
    assert "role" in assistant(key=served.new_key("read"))("remember", text="I like tea.")


def test_a_wildcard_scope_is_refused_at_the_start(run):
    assert run("mcp", "--tenant", "*").code == 2
