"""One streamed conversation that goes through four providers. Needs their SDKs and keys."""

import json
from pathlib import Path

import anthropic
import boto3
import openai
from google import genai

from toolwire import Media, tools_for


def plot(sales: dict[str, int]) -> Media:
    """Plot the sales of each month."""
    return Media(Path(__file__).with_name("chart.png").read_bytes(), "image/png")


def ask(provider, request):
    if provider == "anthropic-strict":
        create = anthropic.Anthropic().messages.create
        return create(model="claude-haiku-5-5", max_tokens=1000, stream=True, **request)
    if provider == "openai-strict":
        return openai.OpenAI().chat.completions.create(model="gpt-6-luna", stream=True, **request)
    if provider == "gemini":
        generate = google.models.generate_content_stream
        return generate(model="gemini-3.8-flash", contents=request.pop("contents"), config=request)
    bedrock = boto3.client("bedrock-runtime")
    return bedrock.converse_stream(modelId="us.amazon.nova-lite-v1:0", **request)["stream"]


google = genai.Client()
history = [{"role": "user", "content": "We sold 3 in May and 5 in June. Plot that."}]
earlier_tools = None
for provider in ["anthropic-strict", "openai-strict", "gemini", "bedrock"]:
    stored = json.dumps(history)
    tools = tools_for([plot], provider)
    request = tools.request(json.loads(stored), earlier_tools)
    history = request.get("messages") or request["contents"]
    stream = tools.stream()
    for event in ask(provider, request):
        stream.feed(event)
    turn = stream.finish()
    results = tools.reply((call, call.error or plot(**call.arguments)) for call in turn.calls)
    history += turn.messages + results
    earlier_tools = tools
    print(turn.text)
