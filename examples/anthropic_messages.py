"""A tool loop on Anthropic's Messages API. Needs `anthropic` and ANTHROPIC_API_KEY."""

from datetime import date

from anthropic import Anthropic

from toolwire import tools_for


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


client, tools = Anthropic(), tools_for([days_between], "anthropic-strict")
messages = [{"role": "user", "content": "How many days are there from 1 March to 4 July 2027?"}]
for _ in range(5):
    response = client.messages.create(
        model="claude-haiku-5-5", max_tokens=1024, messages=messages, tools=tools
    )
    turn = tools.read(response)
    if not turn.calls:
        break
    results = tools.reply(
        (call, call.error or days_between(**call.arguments)) for call in turn.calls
    )
    messages += turn.messages + results
print(turn.text)
