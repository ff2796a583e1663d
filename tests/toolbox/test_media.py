"""Media and long results, from `dispatch` to what a real SDK sends."""

import json
from base64 import b64encode, urlsafe_b64encode

import pytest

from tests.examples.scripted_model import Call, Turn, scripted_model
from tests.loopback import Reply, serve
from tests.toolbox.support import answers, document, http_toolbox, toolbox_of
from tests.turns.test_sdks import CLIENTS, PNG, RESULT_TYPES
from tests.wire import WIRES
from toolwire import Media, ToolError

ENCODED = b64encode(PNG).decode()
IMAGE_BLOCKS = {
    "openai-responses": {"type": "input_image", "image_url": f"data:image/png;base64,{ENCODED}"},
    "anthropic": {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": ENCODED},
    },
    "gemini": {"inlineData": {"mimeType": "image/png", "data": ENCODED}},
    "gemini-interactions": {"type": "image", "mime_type": "image/png", "data": ENCODED},
    "bedrock": {"image": {"format": "png", "source": {"bytes": PNG}}},
}


def nodes(value):
    yield value
    for each in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from nodes(each)


async def dispatched(toolbox, provider):
    return await toolbox.dispatch(
        provider, WIRES[provider].body(Turn(Call(toolbox.tools[0].name, {})))
    )


@pytest.mark.parametrize("options", [{}, {"result_formatter": "mcp"}, {"max_result_chars": 20}])
@pytest.mark.parametrize("provider", RESULT_TYPES)
async def test_an_image_is_the_providers_own_block_or_else_described(provider, options):
    (message,) = await dispatched(
        toolbox_of(f=lambda: ["Look:", Media(PNG, "image/png")], **options), provider
    )
    RESULT_TYPES[provider](message)
    assert "Look:" in repr(message)
    if provider in IMAGE_BLOCKS:
        assert IMAGE_BLOCKS[provider] in nodes(message)
    else:
        assert ENCODED not in repr(message)


@pytest.mark.parametrize("provider", [provider for provider in CLIENTS if provider in IMAGE_BLOCKS])
async def test_the_sdk_sends_the_image_of_an_http_response(provider):
    with serve(lambda request: Reply(PNG, headers={"Content-Type": "image/png"})) as upstream:
        toolbox = http_toolbox(document(), upstream.url)
        messages = await dispatched(toolbox, provider)
    with scripted_model(lambda _: Turn("Done.")) as model:
        CLIENTS[provider](model.url, toolbox.specs(provider))(messages)
    assert any(encode(PNG) in model.requests[0].body for encode in (b64encode, urlsafe_b64encode))


@pytest.mark.parametrize("provider", RESULT_TYPES)
async def test_a_long_result_is_cut_for_every_provider(provider):
    (message,) = await dispatched(
        toolbox_of(f=lambda: {"text": "é" * 100}, max_result_chars=12), provider
    )
    RESULT_TYPES[provider](message)
    assert '{"text": "éé\n[100 more characters were left out.]' in nodes(message)


async def test_the_limit_is_for_the_model_and_spares_the_issues_of_a_call():
    def echo(text: str, fails: bool = False):
        if fails:
            raise ToolError(text)
        return text

    toolbox = toolbox_of(f=echo, max_result_chars=4)
    calls = [("M_f", {"text": "four"}), ("M_f", {"text": "seven", "fails": True}), ("M_f", {})]
    fits, failure, issues = await answers(toolbox, *calls)
    assert (fits, failure) == ("four", "Error: seve\n[1 more characters were left out.]")
    assert issues == "Error: text: this key is required"
    assert await toolbox["M_f"].execute(json.dumps({"text": "seven"})) == "seven"


@pytest.mark.parametrize("most", [0, -1, 1.5, True])
def test_the_limit_is_a_positive_integer(most):
    with pytest.raises(ValueError, match="max_result_chars"):
        toolbox_of(max_result_chars=most)
