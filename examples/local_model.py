"""A tool loop on a raw completions endpoint, with Hermes calls.

Needs `openai` and OPENAI_BASE_URL.
"""

import json
import os
from datetime import date

from openai import OpenAI

from toolwire import tools_for


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


def message(role: str, content: str) -> str:
    return f"<|im_start|>{role}\n{content}<|im_end|>\n"


def responses(results: list[str]) -> str:
    return message(
        "user", "\n".join(f"<tool_response>\n{result}\n</tool_response>" for result in results)
    )


def question(start: str, end: str) -> str:
    return message("user", f"How many days are there from {start} to {end}?")


def example(start: str, end: str) -> str:
    """A whole exchange. Two of them teach the format to a model that was not trained on it."""
    call = json.dumps({"name": "days_between", "arguments": {"start": start, "end": end}})
    days = days_between(date.fromisoformat(start), date.fromisoformat(end))
    asked = question(start, end) + message("assistant", f"<tool_call>\n{call}\n</tool_call>")
    return asked + responses([str(days)]) + message("assistant", f"There are {days} days.")


client, tools = (
    OpenAI(api_key=os.environ.get("OPENAI_API_KEY", "none")),
    tools_for([days_between], "openai"),
)
prompt = message(
    "system", f"Call these tools where they help.\n<tools>\n{json.dumps(tools)}\n</tools>"
)
prompt += example("2026-01-05", "2026-01-19") + example("2025-11-20", "2026-02-02")
prompt += question("2027-03-01", "2027-07-04")
for _ in range(5):
    completion = client.completions.create(
        model=os.environ.get("OPENAI_MODEL", "default"),
        prompt=prompt + "<|im_start|>assistant\n",
        max_tokens=512,
        temperature=0,
        stop="<|im_end|>",
        # vLLM and SGLang would drop the markers that are special tokens.
        extra_body={"skip_special_tokens": False},
    )
    text = completion.choices[0].text
    turn = tools.read_text(text, "hermes")
    if not turn.calls:
        break
    results = tools.reply(
        (call, call.error or days_between(**call.arguments)) for call in turn.calls
    )
    prompt += message("assistant", text) + responses([result["content"] for result in results])
print(turn.text)
