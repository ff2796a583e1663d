"""A tool loop on Gemini's generateContent. Needs `google-genai` and GEMINI_API_KEY."""

from datetime import date

from google import genai

from toolwire import tools_for


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


client, tools = genai.Client(), tools_for([days_between], "gemini")
contents = [
    {"role": "user", "parts": [{"text": "How many days are there from 1 March to 4 July 2027?"}]}
]
for _ in range(5):
    response = client.models.generate_content(
        model="gemini-3.8-flash", contents=contents, config={"tools": tools}
    )
    turn = tools.read(response)
    if not turn.calls:
        break
    results = tools.reply(
        (call, call.error or days_between(**call.arguments)) for call in turn.calls
    )
    contents += turn.messages + results
print(turn.text)
