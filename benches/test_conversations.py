"""Moving a conversation from Chat to another API, beside LiteLLM and at ten times the size.

LiteLLM pins its own versions of the SDKs, so it has the dependency group `litellm`, for an
environment of its own. Without it, its rows are skipped.
"""

import os
import subprocess
import sys

import pytest

from benches.conversations import TOOLS, conversation, move

TARGETS = ["anthropic", "gemini", "bedrock"]


def litellm_mover(provider):
    """LiteLLM's own transformation of the tools and the messages, without its HTTP and logging."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Otherwise it fetches its price list.
    litellm = pytest.importorskip("litellm")
    from litellm.llms.vertex_ai.gemini.transformation import _transform_request_body

    config, model = {
        "anthropic": (litellm.AnthropicConfig(), "claude-sonnet-4-5"),
        "gemini": (litellm.GoogleAIStudioGeminiConfig(), "gemini-2.5-flash"),
        "bedrock": (litellm.AmazonConverseConfig(), "us.amazon.nova-lite-v1:0"),
    }[provider]

    def transform(messages):
        options = config.map_openai_params({"tools": TOOLS}, {}, model, False)
        if provider == "gemini":
            return _transform_request_body(messages, model, options, "gemini", {}, None)
        return config.transform_request(model, messages, options, {}, {})

    return transform


@pytest.mark.parametrize("contender", ["toolwire", "LiteLLM"])
@pytest.mark.parametrize("provider", TARGETS)
def test_hundred_turns(race, provider, contender):
    messages = conversation(100)
    mover = litellm_mover(provider) if contender == "LiteLLM" else lambda own: move(own, provider)
    request = race(f"100 turns from Chat to {provider}", contender, lambda: mover(messages))
    assert len(request.get("messages") or request["contents"]) == 400


@pytest.mark.parametrize("turns", [100, 1000])
@pytest.mark.parametrize("provider", TARGETS)
def test_time_for_each_turn(race, provider, turns):
    messages = conversation(turns)
    race(f"a turn from Chat to {provider}", f"of {turns}", lambda: move(messages, provider), turns)


@pytest.mark.parametrize("turns", [1000, 10_000])
def test_memory_for_each_turn(figures, turns):
    command = [sys.executable, "-m", "benches.conversations", str(turns)]
    kilobytes = int(subprocess.run(command, capture_output=True, check=True).stdout)
    figures[f"memory to move a turn of {turns:,}"] = f"{kilobytes / turns:.1f} KB"
