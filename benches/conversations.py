"""A long conversation in Chat's form. As a program, it prints the memory that moving it takes."""

import json
import multiprocessing
import resource
import sys

from toolwire import tools_for

SEARCH = {
    "type": "object",
    "properties": {
        "query": {"type": "string"},
        "paths": {"type": "array", "items": {"type": "string"}},
        "limit": {"type": "integer"},
    },
    "required": ["query"],
}
NAMES = [f"search_{number}" for number in range(8)]
TOOLS = [
    {"type": "function", "function": {"name": name, "description": "Search.", "parameters": SEARCH}}
    for name in NAMES
]


def conversation(turns):
    """Each turn is a question, a call, its result of about 1 KB, and an answer."""
    messages = []
    for turn in range(turns):
        arguments = {"query": f"where is item {turn} set", "paths": ["src", "tests"], "limit": 20}
        function = {"name": NAMES[turn % len(NAMES)], "arguments": json.dumps(arguments)}
        call = {"id": f"call_{turn:024}", "type": "function", "function": function}
        found = "".join(f"src/module_{line}.py:{turn}: item = load(path)\n" for line in range(26))
        messages += [
            {"role": "user", "content": f"Where is item {turn} set, and who reads it later on?"},
            {"role": "assistant", "content": "I will search for it.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": found},
            {"role": "assistant", "content": f"Item {turn} is set in several modules. " * 5},
        ]
    return messages


def move(messages, provider):
    """What a gateway does for each request, the look-up of the client's tools included."""
    return tools_for(TOOLS, provider).request(messages, "openai")


def peak_kilobytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // 1024 if sys.platform == "darwin" else peak


def print_memory(turns):
    move(conversation(1), "anthropic")
    given = conversation(turns)
    before = peak_kilobytes()
    move(given, "anthropic")
    print(peak_kilobytes() - before)


if __name__ == "__main__":
    # A process inherits the peak of the one that has started it, but a fork of it starts anew.
    process = multiprocessing.get_context("fork").Process(
        target=print_memory, args=[int(sys.argv[1])]
    )
    process.start()
    process.join()
