import pytest
from anthropic.types import TextBlock
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.prompt_values import ChatPromptValue
from openai import omit
from openai.types.chat import ChatCompletionMessage

import exeat

FORMS = {
    "string": lambda text: text,
    "dicts": lambda text: [{"role": "user", "content": text}],
    "request": lambda text: {
        "model": "m",
        "system": text,
        "messages": [],
        "tools": omit,
        "response_format": TextBlock,
        "metadata": {"score": float("nan")},
    },
    "pairs": lambda text: [("human", text)],
    "surrogate": lambda text: [{"role": "tool", "content": f"\ud83d é {text}"}],
    "openai": lambda text: [ChatCompletionMessage(role="assistant", content=text)],
    "extra field": lambda text: [
        ChatCompletionMessage(role="assistant", reasoning=text)
    ],
    "anthropic": lambda text: [
        {"role": "assistant", "content": [TextBlock(type="text", text=text)]}
    ],
    "langchain": lambda text: ChatPromptValue(messages=[HumanMessage(text)]),
    "tool call": lambda text: [
        AIMessage("", tool_calls=[{"name": "a", "id": "1", "args": {"b": text}}])
    ],
    "bytes": lambda text: [
        {"parts": [{"inline_data": {"mime_type": "text/plain", "data": text.encode()}}]}
    ],
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_messages_are_read_as_sdks_have_them(form, secret):
    assert exeat.classify_messages(form("Why is my kettle late?")) == ("allow", [])
    exeat.assert_prompt_allowed(form("Why is my kettle late?"))

    action, [reason] = exeat.classify_messages(form(f"The key is {secret}"))
    assert (action, reason.class_, reason.occurrences) == ("redact", "secret", 1)
    with pytest.raises(PermissionError, match=rf"secret \({reason.rule}\)") as raised:
        exeat.assert_prompt_allowed(form(f"The key is {secret}"))
    assert raised.value.reasons == [reason]
    assert secret not in repr(raised.value)


def endless():
    messages = []
    messages.append(messages)
    return messages


@pytest.mark.parametrize(
    "messages", [None, 7, [object()], iter(["a"]), endless(), [{1: "a", "1": "b"}]]
)
def test_what_cannot_be_read_does_not_pass(messages):
    with pytest.raises(exeat.Unreadable):
        exeat.assert_prompt_allowed(messages)
