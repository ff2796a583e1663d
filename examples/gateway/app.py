"""An OpenAI-compatible endpoint that serves a client's tools from Anthropic or Gemini.

See examples/README.md.
"""

import json
import time
from uuid import uuid4

import httpx2
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse

from toolwire import SchemaError, tools_for

from .upstreams import Anthropic, Chat, Gemini

app = FastAPI()
client = httpx2.AsyncClient(timeout=600)


def failure(message):
    return {"error": {"message": str(message)}}


@app.exception_handler(RequestValidationError)
def refuse(_request, error):
    return JSONResponse(
        failure("; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())), 400
    )


def answer(turn):
    """The calls for the client, and the finish reason."""
    if turn.stop in (None, "malformed"):
        raise ValueError("the model gave no usable answer")
    # An invalid call goes on, for the client to answer. One that was cut off or stopped must not
    # run there.
    made = [call for call in turn.calls if call.data is not None and turn.stop != "blocked"]
    calls = [
        {
            "id": call.id or f"call_{uuid4().hex}",
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.data)},
        }
        for call in made
    ]
    return calls, {"length": "length", "blocked": "content_filter"}.get(
        turn.stop, "tool_calls" if calls else "stop"
    )


async def chunks(response, stream, head):
    """Text goes on as it comes. Calls wait for the stop reason, which says whether they may run."""

    def chunk(finish_reason=None, **delta):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return (
            "data: "
            f"{json.dumps({**head, 'object': 'chat.completion.chunk', 'choices': choices})}\n\n"
        )

    try:
        yield chunk(role="assistant")
        sent = 0
        async for piece in response.aiter_bytes():
            stream.feed(piece)
            if new := stream.text[sent:]:
                sent += len(new)
                yield chunk(content=new)
        turn = stream.finish()
        calls, reason = answer(turn)
        numbered = [{"index": index, **call} for index, call in enumerate(calls)]
        yield chunk(reason, content=turn.text[sent:] or None, tool_calls=numbered or None)
        yield "data: [DONE]\n\n"
    except (ValueError, httpx2.HTTPError) as error:
        yield f"data: {json.dumps(failure(error))}\n\n"
    finally:
        await response.aclose()


@app.post("/v1/chat/completions")
async def complete(chat: Chat):
    upstream = Gemini() if chat.model.startswith("gemini") else Anthropic()
    try:
        tools = tools_for(chat.tools, upstream.provider, fallback="json-string")
        request = client.build_request("POST", **upstream.request(chat, tools))
    except (SchemaError, ValueError) as error:
        return JSONResponse(failure(error), 400)

    head = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": chat.model}
    try:
        response = await client.send(request, stream=chat.stream)
        if not response.is_success:
            return JSONResponse(
                failure((await response.aread()).decode(errors="replace")), response.status_code
            )
        if chat.stream:
            return StreamingResponse(
                chunks(response, tools.stream(), head), media_type="text/event-stream"
            )
        turn = tools.read(response.content)
        calls, reason = answer(turn)
    except (ValueError, httpx2.HTTPError) as error:
        return JSONResponse(failure(error), 502)
    message = {"role": "assistant", "content": turn.text or None, "tool_calls": calls or None}
    return {
        **head,
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
    }
