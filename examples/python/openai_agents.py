"""A support agent on the OpenAI Agents SDK. It holds no key, and can mail only its colleagues.

Start the gate as policy.yaml says, then: python openai_agents.py TICKET_URL
"""

import sys

from agents import (
    Agent,
    Runner,
    function_tool,
    set_default_openai_client,
    set_tracing_disabled,
)
from openai import AsyncOpenAI

import exeat

set_default_openai_client(
    AsyncOpenAI(api_key="exeat", http_client=exeat.async_httpx2_client())
)
# Traces are uploaded by a client of the SDK's own, which would not pass the gate.
set_tracing_disabled(True)


@function_tool
async def read_page(url: str) -> str:
    """Read a web page."""
    try:
        return str(await exeat.async_fetch(url))
    except exeat.GateError as error:
        return str(error)


@function_tool
@exeat.guard("send_email", on_denial=str)
async def send_email(to: str, body: str) -> str:
    """Send an email."""
    print(f"Mail to {to}: {body}")
    return "Sent."


agent = Agent(
    name="Support",
    instructions="Read the ticket, and mail a summary to team@shop.example.",
    tools=[read_page, send_email],
)
print(Runner.run_sync(agent, sys.argv[1]).final_output)
