"""A gateway: Chat, Responses and Anthropic clients in front, and any model behind."""

import json

import httpx2
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from toolwire import tools_for

from .upstreams import upstream_for

FRONTS = {"chat/completions": "openai", "responses": "openai-responses", "messages": "anthropic"}

app = FastAPI()
client = httpx2.AsyncClient(timeout=600, limits=httpx2.Limits(max_connections=None))


def failure(status: int, message: str) -> Response:
    """An error that the clients of all three APIs can read."""
    error = {"type": "api_error", "message": message}
    return JSONResponse({"type": "error", "error": error}, status)


def check(body: object) -> None:
    """Refuses a request whose answer would be another if an option were ignored."""
    if not isinstance(body, dict) or not isinstance(body.get("model"), str):
        raise TypeError("the request needs a model")
    for key in ("conversation", "previous_response_id", "stop", "stop_sequences"):
        if body.get(key):
            raise ValueError(f"the gateway does not support {key}")
    for key in ("response_format", "text", "output_config"):
        if '"json_' in json.dumps(body.get(key)):
            raise ValueError("the gateway does not support structured output")


@app.post("/v1/{path:path}")
async def answer(path: str, request: Request) -> Response:
    if path not in FRONTS:
        return failure(404, "no such endpoint")
    front = FRONTS[path]
    try:
        body = await request.json()
        check(body)
        upstream = upstream_for(body)
        listed = body.get("tools") or []
        tools = tools_for(listed, upstream.provider, fallback="json-string")
        url, headers, sent = upstream.request(tools.request(body, front))
        outgoing = client.build_request("POST", url, headers=headers, json=sent)
        response = await client.send(outgoing, stream=True)
        if not response.is_success:
            await response.aread()
            return failure(response.status_code, response.text)
    except (ValueError, TypeError, KeyError) as error:
        return failure(400, repr(error))
    except httpx2.HTTPError as error:
        return failure(502, repr(error))

    relay = tools.relay(front, model=body["model"], format=upstream.format)
    events = upstream.relayed(response, relay)
    if body.get("stream"):
        return StreamingResponse(events, media_type="text/event-stream")
    async for _ in events:
        pass
    if relay.turn.stop is None:
        return failure(502, "the model's stream ended before its response did")
    # A function that the writer does not know keeps its declared name and form.
    special = [tool for tool in listed if tool.get("type") in ("custom", "namespace")]
    return JSONResponse(tools_for(special, front).write(relay.turn, model=body["model"]))
