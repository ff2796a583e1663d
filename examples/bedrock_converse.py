"""A tool loop on Amazon Bedrock's Converse API. Needs `boto3`, AWS credentials and a region."""

import asyncio
from datetime import date

import boto3

from toolwire import create_llm_tools, operation


@operation
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


toolbox = create_llm_tools(modules={"Calendar": {"days_between": days_between}})


async def main() -> None:
    client = boto3.client("bedrock-runtime")
    config = {"tools": toolbox.specs("bedrock")}
    messages = [{"role": "user", "content": [{"text": "How many days are there from 1 March to 4 July 2027?"}]}]
    for _ in range(5):
        response = client.converse(modelId="us.amazon.nova-lite-v1:0", messages=messages, toolConfig=config)
        message = response["output"]["message"]
        results = await toolbox.dispatch("bedrock", response)
        if not results:
            print("".join(block.get("text", "") for block in message["content"]))
            return
        messages += [message, *results]
    raise SystemExit("No answer after five turns.")


asyncio.run(main())
