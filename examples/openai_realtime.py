"""A tool loop on the OpenAI Realtime API, in text. Needs `openai[realtime]` and OPENAI_API_KEY."""

from datetime import date

from openai import OpenAI

from toolwire import tools_for


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


tools = tools_for([days_between], "openai-realtime")
question = {"type": "input_text", "text": "How many days are there from 1 March to 4 July 2027?"}
with OpenAI().realtime.connect(model="gpt-realtime") as connection:
    connection.session.update(
        session={"type": "realtime", "output_modalities": ["text"], "tools": tools}
    )
    connection.conversation.item.create(
        item={"type": "message", "role": "user", "content": [question]}
    )
    for _ in range(5):
        connection.response.create()
        stream = tools.stream()
        for event in connection:
            stream.feed(event)
            if event.type == "response.done":
                break
        turn = stream.finish()
        if not turn.calls:
            break
        for result in tools.reply(
            (call, call.error or days_between(**call.arguments)) for call in turn.calls
        ):
            connection.send(result)
print(turn.text)
