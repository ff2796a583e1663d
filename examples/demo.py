"""A whole tool loop against a scripted model. It needs no key and no network."""

import json
from dataclasses import dataclass
from typing import Annotated

from annotated_types import Interval

from toolwire import Call, Sensitive, Turn, tools_for


@dataclass
class Booking:
    city: str
    nights: int
    door_code: Annotated[str, Sensitive]


def book(city: str, nights: Annotated[int, Interval(ge=1, le=14)]) -> Booking:
    """Book a hotel room."""
    return Booking(city, nights, door_code="4711")


tools = tools_for([book], "openai-strict")

SCRIPT = [
    Turn("I will book that.", [Call("book", {"city": "Oslo", "nights": 0})]),
    Turn("Let me correct that.", [Call("book", {"city": "Oslo", "nights": 2})]),
    Turn("Your room in Oslo is booked for two nights."),
]


def scripted_model(request):
    """Stands in for an SDK: yields the next turn of the script as Chat Completions events."""
    turns_so_far = sum(message["role"] == "assistant" for message in request["messages"])
    text = tools.write_text(SCRIPT[turns_so_far], "hermes")
    relay = tools.relay("openai", format="hermes")
    for start in range(0, len(text), 12):
        yield relay.feed(text[start : start + 12])
    yield relay.close("stop")


def read_streamed(events):
    """Reads one response, and shows each state of its calls while they arrive."""
    stream = tools.stream()
    shown = ""
    for event in events:
        stream.feed(event)
        calls = ", ".join(f"{call.name}({call.partial})" for call in stream.calls if call.partial)
        if calls != shown:
            print("  streaming:", calls)
            shown = calls
    return stream.finish()


messages = [{"role": "user", "content": "Book me a weekend in Oslo."}]
print("user:", messages[0]["content"])
while True:
    turn = read_streamed(scripted_model(tools.request(messages)))
    print("model:", turn.text)
    results = tools.reply((call, call.error or book(**call.arguments)) for call in turn.calls)
    for result in results:
        print("tool:", result["content"])
    messages += turn.messages + results
    if not turn.calls:
        break

print("\nThe same conversation, as Gemini takes it:")
for content in tools_for([book], "gemini").request(messages, tools)["contents"]:
    print(json.dumps(content))
