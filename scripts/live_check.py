"""Asks the providers whether they take a tool for each rule of their dialects.

It asks those whose key is in the environment. The requests go through the providers' SDKs, and are
billed. This script has only been run against a loopback server.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import anthropic
import boto3
import openai
from botocore.config import Config
from botocore.exceptions import ClientError
from google import genai

from scripts.live_rules import CONTROL, RULES
from toolwire import ToolSpecs, tools_for

PROMPT = "Say OK."
MESSAGES: Any = [{"role": "user", "content": PROMPT}]
# Only the status of an answer counts, so it may be cut short.
TOKENS = 64
SECONDS = 120

# Takes the name of a model and a request's tools, and raises unless the provider takes them.
Send = Callable[[str, ToolSpecs], object]


class SessionRefusedError(Exception):
    """The Realtime API's error event, which stands for a status of 400."""

    status_code = 400


def openai_senders() -> dict[str, Send]:
    client = openai.OpenAI(timeout=SECONDS)

    def chat(model: str, tools: ToolSpecs) -> object:
        return client.chat.completions.create(
            model=model, messages=MESSAGES, tools=tools, max_completion_tokens=TOKENS
        )

    def responses(model: str, tools: ToolSpecs) -> object:
        return client.responses.create(
            model=model, input=PROMPT, tools=tools, max_output_tokens=TOKENS, store=False
        )

    return {
        "openai": chat,
        "openai-strict": chat,
        "openai-compatible": chat,
        "openai-responses": responses,
        "openai-responses-strict": responses,
    }


def realtime_senders() -> dict[str, Send]:
    client = openai.OpenAI(timeout=SECONDS)

    def update(model: str, tools: ToolSpecs) -> object:
        with client.realtime.connect(model=model) as connection:
            connection.session.update(session={"type": "realtime", "tools": tools})
            for event in connection:
                if event.type == "error":
                    raise SessionRefusedError(event.error.message)
                if event.type == "session.updated":
                    return event
        raise ConnectionError("the session closed without an answer")

    return {"openai-realtime": update}


def anthropic_senders() -> dict[str, Send]:
    client = anthropic.Anthropic(timeout=SECONDS)

    def create(model: str, tools: ToolSpecs) -> object:
        return client.messages.create(
            model=model, messages=MESSAGES, tools=tools, max_tokens=TOKENS
        )

    return {"anthropic": create, "anthropic-strict": create}


def gemini_senders() -> dict[str, Send]:
    client = genai.Client(
        api_key=os.environ["GEMINI_API_KEY"], http_options={"timeout": SECONDS * 1000}
    )

    def generate(model: str, tools: ToolSpecs) -> object:
        config: Any = {"tools": tools, "max_output_tokens": TOKENS}
        return client.models.generate_content(model=model, contents=PROMPT, config=config)

    def interact(model: str, tools: ToolSpecs) -> object:
        config: Any = {"max_output_tokens": TOKENS}
        return client.interactions.create(
            model=model, input=PROMPT, tools=tools, generation_config=config, store=False
        )

    return {"gemini": generate, "gemini-json-schema": generate, "gemini-interactions": interact}


def bedrock_senders() -> dict[str, Send]:
    client = boto3.client("bedrock-runtime", config=Config(read_timeout=SECONDS))

    def converse(model: str, tools: ToolSpecs) -> object:
        messages = [{"role": "user", "content": [{"text": PROMPT}]}]
        return client.converse(
            modelId=model,
            messages=messages,
            toolConfig={"tools": tools},
            inferenceConfig={"maxTokens": TOKENS},
        )

    return {"bedrock": converse, "bedrock-strict": converse}


@dataclass(frozen=True)
class Service:
    """An API: the variable that holds its key, a cheap model, and a sender for each dialect."""

    key: str
    model: str
    senders: Callable[[], dict[str, Send]]


SERVICES = {
    "openai": Service("OPENAI_API_KEY", "gpt-6-luna", openai_senders),
    "realtime": Service("OPENAI_API_KEY", "gpt-realtime", realtime_senders),
    "anthropic": Service("ANTHROPIC_API_KEY", "claude-haiku-5-5", anthropic_senders),
    "gemini": Service("GEMINI_API_KEY", "gemini-3.8-flash", gemini_senders),
    "bedrock": Service(
        "AWS_ACCESS_KEY_ID", "us.anthropic.claude-haiku-4-5-20251001-v1:0", bedrock_senders
    ),
}


def is_rejection(error: Exception) -> bool:
    """Whether the provider found fault with the request itself.

    Each SDK keeps the status in another place.
    """
    if isinstance(error, ClientError):
        return bool(error.response["ResponseMetadata"]["HTTPStatusCode"] == 400)
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    return status in (400, 422)


def describe(error: Exception) -> str:
    """One line, without any key that the provider has quoted."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    for service in SERVICES.values():
        key = os.environ.get(service.key)
        if key:
            text = text.replace(key, f"${service.key}")
    return text[:400]


def verdicts(provider: str, send: Send, model: str) -> Iterator[tuple[str, str, str]]:
    """Yields each rule with its verdict and the reason.

    An error that is not about the tool ends the run.
    """
    for rule, schema in RULES.items():
        probe = {"description": "A probe.", **schema}
        try:
            send(model, tools_for({"probe": probe}, provider, fallback="json-string"))
        except Exception as error:
            if rule == CONTROL or not is_rejection(error):
                yield rule, "failed", describe(error)
                return
            yield rule, "rejected", describe(error)
        else:
            yield rule, "accepted", ""


def check(name: str, model: str) -> bool:
    """Prints the verdicts of one service, and tells whether it accepted everything."""
    try:
        senders = SERVICES[name].senders()
    except Exception as error:
        print(f"{name}: no client: {describe(error)}")
        return False
    passed = True
    for provider, send in senders.items():
        counts = Counter[str]()
        for rule, verdict, reason in verdicts(provider, send, model):
            counts[verdict] += 1
            print(f"{provider:24}{rule:38}{verdict} {reason}".rstrip(), flush=True)
        print(f"{provider}: {model} accepted {counts['accepted']} of {len(RULES)}\n")
        passed &= counts["accepted"] == len(RULES)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=SERVICES, default=list(SERVICES), help="the services to ask"
    )
    for name, service in SERVICES.items():
        parser.add_argument(
            f"--{name}-model", default=service.model, metavar="NAME", help="default: %(default)s"
        )
    options = parser.parse_args()

    passed = []
    for name in options.only:
        if os.environ.get(SERVICES[name].key):
            passed.append(check(name, getattr(options, f"{name}_model")))
        else:
            print(f"{name}: skipped, as {SERVICES[name].key} is not set")
    if not passed:
        sys.exit("No provider's key is in the environment.")
    if not all(passed):
        sys.exit(1)


if __name__ == "__main__":
    main()
