"""A tool loop on Amazon Bedrock's Converse API. Needs `boto3`, AWS credentials and a region."""

from datetime import date

import boto3

from toolwire import tools_for


def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


client, tools = boto3.client("bedrock-runtime"), tools_for([days_between], "bedrock")
messages = [
    {"role": "user", "content": [{"text": "How many days are there from 1 March to 4 July 2027?"}]}
]
for _ in range(5):
    response = client.converse(
        modelId="us.amazon.nova-lite-v1:0", messages=messages, toolConfig={"tools": tools}
    )
    turn = tools.read(response)
    if not turn.calls:
        break
    results = tools.reply(
        (call, call.error or days_between(**call.arguments)) for call in turn.calls
    )
    messages += turn.messages + results
print(turn.text)
