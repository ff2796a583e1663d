"""A tool loop on a raw completions endpoint, where a grammar holds the model to valid calls.

Needs `openai`, and the URL of a vLLM server in OPENAI_BASE_URL.
"""

import json
import os
from datetime import date

from openai import OpenAI

from toolwire import Call, Turn, tools_for

FORMAT = "hermes"
# The markers that the model's tokenizer has as special tokens, as in "<tool_call> </tool_call>".
SPECIAL_TOKENS = os.environ.get("SPECIAL_TOKENS", "").split()


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


def message(role: str, content: str) -> str:
    return f"<|im_start|>{role}\n{content}<|im_end|>\n"


def responses(results: list[str]) -> str:
    blocks = [f"<tool_response>\n{result}\n</tool_response>" for result in results]
    return message("user", "\n".join(blocks))


def question(start: str, end: str) -> str:
    return message("user", f"How many days are there from {start} to {end}?")


def example(start: str, end: str) -> str:
    """A whole exchange, which teaches the format to a model that was not trained on it."""
    call = Call("days_between", {"start": start, "end": end})
    days = days_between(date.fromisoformat(start), date.fromisoformat(end))
    exchange = question(start, end)
    exchange += message("assistant", tools.write_text(Turn(calls=[call]), FORMAT))
    exchange += responses([str(days)])
    return exchange + message("assistant", f"There are {days} days.")


client = OpenAI(api_key=os.environ.get("OPENAI_API_KEY", "none"))
tools = tools_for([days_between], "openai")

prompt = message("system", f"Call these tools.\n<tools>\n{json.dumps(tools)}\n</tools>")
prompt += example("2026-01-05", "2026-01-19")
prompt += question("2027-03-01", "2027-07-04")
# The first turn must be a call. After that, the model may answer.
for choice in ["required", "auto", "auto", "auto", "none"]:
    grammar = tools.grammar(FORMAT, choice=choice, parallel=False, special_tokens=SPECIAL_TOKENS)
    response = client.completions.create(
        model=os.environ.get("OPENAI_MODEL", "default"),
        prompt=prompt + "<|im_start|>assistant\n",
        max_tokens=512,
        temperature=0,
        stop="<|im_end|>",
        # By default, the server would drop the markers that are special tokens.
        extra_body={"structured_outputs": {"grammar": grammar}, "skip_special_tokens": False},
    )
    completion = response.choices[0]
    turn = tools.read_text(completion.text, FORMAT, finish_reason=completion.finish_reason)
    if not turn.calls:
        break
    results = tools.reply(
        (call, call.error or days_between(**call.arguments)) for call in turn.calls
    )
    prompt += message("assistant", completion.text)
    prompt += responses([result["content"] for result in results])
print(turn.text)
