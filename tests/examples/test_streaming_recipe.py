"""The functions of docs/streaming.md, fed by the providers' own SDKs."""

import pytest
from anthropic import Anthropic
from openai import OpenAI

from tests.examples.offline import ROOT, run_blocks
from tests.examples.scripted_model import Call, Turn, scripted_model
from toolwire import tool_for

MILK = {"title": "Milk", "text": 'Two "litres"\nof 🥛'}
BREAD = {"title": "Bröd", "text": "Rye"}
REQUEST = {"model": "scripted", "stream": True}
MESSAGES = [{"role": "user", "content": "Go"}]

SDKS = {
    "openai-strict": ("chat_calls", lambda tools: OpenAI().chat.completions.create(messages=MESSAGES, **tools)),
    "openai-responses-strict": ("responses_calls", lambda tools: OpenAI().responses.create(input=MESSAGES, **tools)),
    "anthropic": (
        "anthropic_calls",
        lambda tools: Anthropic().messages.create(messages=MESSAGES, max_tokens=9, **tools),
    ),
}


@pytest.fixture(params=SDKS)
def read_calls(request, monkeypatch):
    """Has the model stream the given calls, and returns what the page's function makes of them."""
    function, create = SDKS[request.param]

    def read(*calls):
        with scripted_model(lambda prompt: Turn("Saving.", *calls)) as model:
            for name, value in model.environment.items():
                monkeypatch.setenv(name, value)
            page = run_blocks(ROOT / "docs/streaming.md", {"__name__": "__main__"})
            tools = [tool_for(page["SaveNote"], request.param, "save_note"), tool_for(ping, request.param)]
            with create({**REQUEST, "tools": tools}) as events:
                return page[function](events, tools)

    return read


def ping():
    """Take no arguments."""


def test_parallel_calls_stay_apart(read_calls):
    sent = [Call("save_note", MILK), Call("ping", ""), Call("save_note", BREAD)]
    assert [(call.id, call.name, call.arguments, call.error) for call in read_calls(*sent)] == [
        (sent[0].id, "save_note", MILK, None),
        (sent[1].id, "ping", {}, None),
        (sent[2].id, "save_note", BREAD, None),
    ]


def test_a_bad_call_fails_early_and_spares_the_others(read_calls):
    bad, unknown, good = read_calls(
        Call("save_note", {"title": 5, "text": "never read"}), Call("erase", {}), Call("save_note", BREAD)
    )
    assert bad.arguments is None
    assert "title" in bad.error
    assert "never read" not in str(bad.stream.partial)
    assert unknown.error == "There is no such tool."
    assert good.arguments == BREAD


def test_a_call_that_is_cut_short_is_an_error(read_calls):
    whole, cut = read_calls(Call("save_note", MILK), Call("save_note", '{"title": "Bread", "text": "Ry'))
    assert whole.arguments == MILK
    assert cut.arguments is None
    assert cut.error
