"""Large turns.

As a script, it prints how many bytes reading one adds to a new process, on Linux.
"""

import sys
from pathlib import Path

from benches.memory import resident
from tests.examples.scripted_model import Call, Turn
from toolwire import tools_for

ROWS = {"type": "object", "properties": {"rows": {"type": "array", "items": {"type": "string"}}}}
SHAPES = {
    "one call": lambda times: Turn(
        Call("save", {"rows": [f"row {number:6}" for number in range(2000 * times)]})
    ),
    "many calls": lambda times: Turn(
        *(Call("save", {"rows": ["row"]}) for _ in range(300 * times))
    ),
    "text": lambda times: Turn("word " * 5000 * times, Call("save", {})),
}


def tools_of(provider):
    return tools_for({"save": ROWS}, provider)


def read_stream(tools, sent, size=1024, watched=False):
    stream = tools.stream()
    for start in range(0, len(sent), size):
        stream.feed(sent[start : start + size])
        if watched:
            _ = stream.calls, stream.text
    return stream.finish()


def peak(provider, way, path):
    tools, sent = tools_of(provider), Path(path).read_bytes()
    # The peak so far is that of the imports, so it starts again here.
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    turn = tools.read(sent) if way == "body" else read_stream(tools, sent)
    assert not any(call.error for call in turn.calls)
    return resident("VmHWM") - before


if __name__ == "__main__":
    print(peak(*sys.argv[1:]))
