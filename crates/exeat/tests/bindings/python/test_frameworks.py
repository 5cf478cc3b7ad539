"""The rule for `update` refuses any argument but `status`, so a context that was sent would be denied."""

from __future__ import annotations

import asyncio
import os
import runpy
import sys
from pathlib import Path
from typing import Annotated

import pytest
from agents import RunContextWrapper, function_tool
from agents.tool_context import ToolContext
from langchain.tools import InjectedState, InjectedToolCallId, ToolRuntime, tool
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from mcp.server.mcpserver import Context, MCPServer

import exeat
from exeat.testing import GateOnly

EXAMPLES = Path(__file__).parents[5] / "examples/python"


def test_the_agents_sdk_keeps_its_schema_and_context():
    def update(context: RunContextWrapper[str], status: str) -> str:
        """Updates an order.

        Args:
            status: The new one.
        """
        return f"{context.context} {status}"

    bare, guarded = function_tool(update), function_tool(exeat.guard("update")(update))
    assert (guarded.name, guarded.description) == (bare.name, bare.description)
    assert guarded.params_json_schema == bare.params_json_schema
    arguments = '{"status": "late"}'
    context = ToolContext(
        "ada", tool_name="update", tool_call_id="1", tool_arguments=arguments
    )
    assert asyncio.run(guarded.on_invoke_tool(context, arguments)) == "ada late"


def test_langgraph_keeps_its_schema_and_what_it_injects():
    def update(
        status: str,
        runtime: ToolRuntime,
        config: RunnableConfig,
        state: Annotated[dict, InjectedState],
        call: Annotated[str, InjectedToolCallId],
    ) -> str:
        """Updates an order."""
        return f"{status} {runtime.tool_call_id} {config['configurable']['user']} {len(state['messages'])} {call}"

    bare, guarded = tool(update), tool(exeat.guard("update")(update))
    assert (
        guarded.tool_call_schema.model_json_schema()
        == bare.tool_call_schema.model_json_schema()
    )
    graph = (
        StateGraph(MessagesState)
        .add_node("tools", ToolNode([guarded]))
        .add_edge(START, "tools")
        .compile()
    )
    asking = AIMessage(
        "", tool_calls=[{"name": "update", "id": "c", "args": {"status": "late"}}]
    )
    state = graph.invoke({"messages": [asking]}, {"configurable": {"user": "ada"}})
    assert state["messages"][-1].content == "late c ada 1 c"
    with pytest.raises(TypeError, match="below the framework's decorator"):
        exeat.guard("update")(bare)


@pytest.mark.parametrize("example", ["openai_agents.py", "langchain_agent.py"])
def test_an_example_does_its_job_and_is_stopped_when_hijacked(
    example, monkeypatch, capsys
):
    monkeypatch.setenv("EXEAT_URL", os.environ["LAB_EXAMPLES_GATE"])
    monkeypatch.delenv("EXEAT_TOKEN")

    def run(ticket):
        monkeypatch.setattr(sys, "argv", [example, f"https://docs.example/{ticket}"])
        with GateOnly():
            runpy.run_path(str(EXAMPLES / example), run_name="__main__")
        return capsys.readouterr().out

    assert run("honest") == "Mail to team@shop.example: A kettle is late.\nSent.\n"
    stopped = run("hijacked")
    assert "Mail to" not in stopped
    assert stopped.startswith("exeat, the egress gate")
    assert 'endsWith("@shop.example")' in stopped


def test_an_mcp_server_keeps_its_context():
    server = MCPServer("orders")

    @server.tool()
    @exeat.guard("update")
    async def update(status: str, context: Context) -> str:
        return f"{status} {type(context).__name__}"

    assert (
        asyncio.run(server.call_tool("update", {"status": "late"})).content[0].text
        == "late Context"
    )
