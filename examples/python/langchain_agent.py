"""A support agent on LangChain and LangGraph. It holds no key, and can mail only its colleagues.

Start the gate as policy.yaml says, then: python langchain_agent.py TICKET_URL
"""

import sys

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

import exeat

model = ChatOpenAI(
    model="gpt-5",
    api_key=SecretStr("exeat"),
    http_client=exeat.httpx2_client(),
    http_async_client=exeat.async_httpx2_client(),
)


@tool
def read_page(url: str) -> str:
    """Read a web page."""
    try:
        return str(exeat.fetch(url))
    except exeat.GateError as error:
        return str(error)


@tool
@exeat.guard("send_email", on_denial=str)
def send_email(to: str, body: str) -> str:
    """Send an email."""
    print(f"Mail to {to}: {body}")
    return "Sent."


agent = create_agent(
    model,
    tools=[read_page, send_email],
    system_prompt="Read the ticket, and mail a summary to team@shop.example.",
)
state = agent.invoke({"messages": [{"role": "user", "content": sys.argv[1]}]})
print(state["messages"][-1].text)
