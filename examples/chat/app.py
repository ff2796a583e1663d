"""A chat page whose tools are a back end's controllers. examples/README.md says how to run it."""

import json
import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import URL, create_engine

from toolwire import create_llm_tools

from .conversation import converse, require_approval
from .users import UserController, users

engine = create_engine(URL.create("sqlite", database=os.environ.get("CHAT_DATABASE", "chat.db")))
users.create(engine, checkfirst=True)
toolbox = create_llm_tools(
    modules={"UserController": UserController(engine)}, middleware=[require_approval]
)

app = FastAPI(title="toolwire chat")


class Chat(BaseModel):
    messages: list[dict[str, Any]] = Field(min_length=1)
    approved: bool = False


@app.get("/", include_in_schema=False)
def page() -> FileResponse:
    return FileResponse(Path(__file__).with_name("index.html"))


@app.post("/chat")
async def chat(body: Chat) -> StreamingResponse:
    """Stream the answer to a conversation, as one JSON event to a line."""

    async def lines() -> AsyncIterator[str]:
        async for event in converse(toolbox, body.messages, body.approved):
            yield json.dumps(event) + "\n"

    return StreamingResponse(lines(), media_type="application/x-ndjson")
