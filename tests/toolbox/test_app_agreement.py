"""Generated calls reach an app alike through `app_module`, through `rpc_module`, and by a request
written by hand.
"""

import json
import random
import socket
import threading
from base64 import b64encode
from typing import Annotated, Literal
from urllib.parse import quote

import httpx2
import pytest
import uvicorn
from fastapi import Body, Cookie, FastAPI, File, Form, Header, Query, Request, UploadFile
from pydantic import BaseModel, Field, Json

from toolwire import app_module, create_llm_tools, rpc_module

app = FastAPI()
STRINGS = {"type": "array", "items": {"type": "string"}}
TEXTS = {"type": "object", "additionalProperties": {"type": "string"}}


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    name: str | None


class Order(BaseModel):
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]]
    prices: dict[str, float]


class Filter(BaseModel):
    words: list[str] = []
    page_size: int = Field(alias="page-size")


@app.get("/path/{word}/{number}/{rest:path}", operation_id="path")
def path(word: str, number: int, rest: str):
    return [word, number, rest]


@app.get("/query", operation_id="query")
def query(
    word: str,
    ratio: float,
    flag: bool,
    words: Annotated[list[str], Query()] = (),
    absent: int | None = None,
):
    return [word, ratio, flag, words, absent]


@app.get("/model", operation_id="model")
def model(given: Annotated[Filter, Query()]):
    return given


@app.get("/headers", operation_id="headers")
def headers(
    x_word: Annotated[str, Header()],
    x_tags: Annotated[list[str], Header()],
    sid: Annotated[str, Cookie()],
):
    # A list may come in one line or in several, which HTTP holds to be the same.
    return [x_word, ",".join(x_tags), sid]


@app.put("/json", operation_id="json")
def as_json(order: Order):
    return order


@app.patch("/embedded", operation_id="embedded")
def embedded(word: Annotated[str, Body()], number: Annotated[int | None, Body()] = 7):
    return [word, number]


@app.post("/form", operation_id="form")
def form(
    word: Annotated[str, Form()],
    numbers: Annotated[list[int], Form()],
    data: Annotated[Json, Form()],
):
    return [word, numbers, data]


@app.post("/multipart", operation_id="multipart")
async def multipart(
    files: list[UploadFile], raw: Annotated[bytes, File()], words: Annotated[list[str], Form()]
):
    return [[[file.content_type, (await file.read()).hex()] for file in files], raw.hex(), words]


def declared(name, location, schema, **style):
    return {"name": name, "in": location, "required": True, "schema": schema, **style}


STYLES = [
    declared("simple", "path", STRINGS),
    declared("label", "path", STRINGS, style="label", explode=True),
    declared("matrix", "path", TEXTS, style="matrix", explode=True),
    declared("commas", "query", STRINGS, explode=False),
    declared("spaces", "query", STRINGS, style="spaceDelimited"),
    declared("pipes", "query", STRINGS, style="pipeDelimited"),
    declared("deep", "query", TEXTS, style="deepObject", explode=True),
    {"name": "json", "in": "query", "content": {"application/json": {"schema": TEXTS}}},
]


@app.get(
    "/styles/{simple}/{label}/{matrix}", operation_id="styles", openapi_extra={"parameters": STYLES}
)
def styles(request: Request):
    return [request.path_params, request.query_params.multi_items()]


def raw_route(name, media_type, media):
    async def echo(request: Request):
        return [request.headers["content-type"], (await request.body()).hex()]

    extra = {"requestBody": {"required": True, "content": {media_type: media}}}
    app.post(f"/{name}", operation_id=name, openapi_extra=extra)(echo)


raw_route("text", "text/plain", {"schema": {"type": "string"}})
raw_route("octets", "application/octet-stream", {})
raw_route("lines", "application/jsonl", {"itemSchema": TEXTS})


class Calls:
    """Each method gives the arguments of the operation of its name, and the same request for
    httpx2.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)

    def word(self, alphabet="ab Z09é猫🙂%&=+?#;,|'\"\\<>[]{}~\n"):
        return "".join(self.random.choices(alphabet, k=self.random.randint(1, 8)))

    def token(self):
        return self.word("abZ09-_~*!")

    def several(self, make):
        return [make() for _ in range(self.random.randint(1, 3))]

    def number(self):
        return self.random.randint(-(10**20), 10**20) // 10 ** self.random.randint(0, 20)

    def texts(self):
        return {self.token(): self.word() for _ in range(self.random.randint(1, 3))}

    def path(self):
        word, number, rest = (
            self.word(),
            self.number(),
            "/".join(self.several(self.word)).replace("\n", "n"),
        )
        url = f"/path/{quote(word)}/{number}/{quote(rest)}"
        return {"params": {"word": word, "number": number, "rest": rest}}, {
            "method": "GET",
            "url": url,
        }

    def query(self):
        ratio, flag = (
            self.random.uniform(-1, 1) * 10 ** self.random.randint(-9, 20),
            self.random.random() < 0.5,
        )
        given = {
            "word": self.word()[1:],
            "ratio": ratio,
            "flag": flag,
            "words": self.several(self.word)[1:],
        }
        return {"query": given | {"absent": None}}, {
            "method": "GET",
            "url": "/query",
            "params": given,
        }

    def model(self):
        given = {"words": self.several(self.word), "page-size": self.number()}
        return {"query": given}, {"method": "GET", "url": "/model", "params": given}

    def headers(self):
        word, tags = self.word("abZ09%&=;,\"'"), self.several(self.token)
        lines = [("x-word", word), *(("x-tags", tag) for tag in tags), ("cookie", "sid=abc")]
        return {"headers": {"x-word": word, "x-tags": tags}}, {
            "method": "GET",
            "url": "/headers",
            "headers": lines,
        }

    def json(self):
        pets = [
            {"kind": "cat", "lives": self.number()},
            {"kind": "dog", "name": self.random.choice([None, self.word()])},
        ]
        given = {
            "pets": self.random.choices(pets, k=2),
            "prices": {self.word(): self.random.random()},
        }
        return {"body": given}, {"method": "PUT", "url": "/json", "json": given}

    def embedded(self):
        given = {"word": self.word()} | self.random.choice(
            [{}, {"number": None}, {"number": self.number()}]
        )
        return {"body": given}, {"method": "PATCH", "url": "/embedded", "json": given}

    def form(self):
        given = {
            "word": self.word(),
            "numbers": self.several(self.number),
            "data": json.dumps(self.texts()),
        }
        return {"body": given}, {"method": "POST", "url": "/form", "data": given}

    def multipart(self):
        contents, raw, words = (
            self.several(lambda: self.random.randbytes(40)),
            self.word(),
            self.several(self.word),
        )
        urls = [f"data:image/png;base64,{b64encode(content).decode()}" for content in contents]
        files = [
            *(("files", ("a.png", content, "image/png")) for content in contents),
            ("raw", raw.encode()),
        ]
        request = {"method": "POST", "url": "/multipart", "files": files, "data": {"words": words}}
        return {"body": {"files": urls, "raw": raw, "words": words}}, request

    def styles(self):
        words, texts = self.several(self.word), self.texts()
        segments = [
            ",".join(words),
            "." + ".".join(words),
            "".join(f";{key}={text}" for key, text in texts.items()),
        ]
        pairs = [
            ("commas", ",".join(words)),
            ("spaces", " ".join(words)),
            ("pipes", "|".join(words)),
        ]
        pairs += [(f"deep[{key}]", text) for key, text in texts.items()]
        pairs += [("json", compact(texts))]
        arguments = {
            "params": {"simple": words, "label": words, "matrix": texts},
            "query": {
                "commas": words,
                "spaces": words,
                "pipes": words,
                "deep": texts,
                "json": texts,
            },
        }
        return arguments, {
            "method": "GET",
            "url": "/styles/" + "/".join(map(quote, segments)),
            "params": pairs,
        }

    def text(self):
        return {"body": (word := self.word())}, raw_request("/text", "text/plain", word)

    def octets(self):
        content = self.random.randbytes(40)
        url = f"data:;base64,{b64encode(content).decode()}"
        return {"body": url}, raw_request("/octets", "application/octet-stream", content)

    def lines(self):
        items = self.several(self.texts)
        return {"body": items}, raw_request(
            "/lines", "application/jsonl", "".join(f"{compact(x)}\n" for x in items)
        )


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def raw_request(url, media_type, content):
    return {
        "method": "POST",
        "url": url,
        "headers": {"content-type": media_type},
        "content": content,
    }


@pytest.fixture(scope="module")
def base_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        yield url
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("name", list(app_module(app)))
async def test_both_modules_agree_with_a_direct_request(base_url, name):
    init = {"init": {"cookies": {"sid": "abc"}}}
    async with (
        httpx2.AsyncClient(base_url=base_url) as client,
        rpc_module(app.openapi(), base_url) as remote,
    ):
        toolbox = create_llm_tools({"App": (app_module(app), init), "Api": (remote, init)})
        for seed in range(40):
            arguments, request = getattr(Calls(seed), name)()
            expected = (await client.request(**request)).raise_for_status().json()
            for module in ("App", "Api"):
                assert await toolbox[f"{module}_{name}"].execute(arguments) == expected, (
                    module,
                    seed,
                )


async def test_an_app_gets_each_item_of_a_header_list():
    app = FastAPI()

    @app.get("/tags")
    def tags(x_tags: Annotated[list[str], Header()]):
        return x_tags

    assert await app_module(app).tags(headers={"x-tags": ["a,b", "c"]}) == ["a,b", "c"]
