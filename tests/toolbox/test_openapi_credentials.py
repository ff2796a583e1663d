"""What the application adds to a request never comes back to the model."""

import html
import json
import random
import string
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import httpx2
import pytest
from fastapi import FastAPI, Request, Response

from tests.toolbox.support import document, http_tool
from toolwire import Media, app_module, create_llm_tools

PLACES = [
    lambda secret: {"headers": {"Authorization": f"Bearer {secret}"}},
    lambda secret: {"headers": {"Authorization": basic(f"ada:{secret}")}},
    lambda secret: {"headers": {"Authorization": basic(f"{secret}:")}},
    lambda secret: {"headers": {"X-API-Key": secret}},
    lambda secret: {"headers": {"X-Unheard-Of": secret.encode()}},
    lambda secret: {"query": {"api_key": secret}},
    lambda secret: {"query": {"appid": [secret]}},
    lambda secret: {"cookies": {"theme": "dark", "sid": secret}},
    lambda secret: lambda meta: {"headers": {"X-User-Token": secret}},
]
SPELLINGS = [
    str,
    quote,
    quote_plus,
    html.escape,
    lambda secret: quote(secret, safe=""),
    lambda secret: quote(secret, safe="").lower(),
    lambda secret: quote(quote(secret, safe=""), safe=""),
    lambda secret: json.dumps(secret).replace("/", r"\/"),
]


def basic(login):
    return f"Basic {b64encode(login.encode()).decode()}"


def as_json(status, data):
    return status, {"content-type": "application/json"}, json.dumps(data).encode()


def as_text(status, media_type, text, charset="utf-8"):
    return status, {"content-type": media_type}, text.encode(charset)


def moved(status, location):
    return status, {"location": location}, b""


ANSWERS = [
    lambda echo: as_json(200, {"items": [{"next": f"/things?page=2&key={echo}"}]}),
    lambda echo: as_json(201, {echo: [echo]}),
    lambda echo: as_text(200, "text/html", f"<p>Signed in with {echo}</p>"),
    lambda echo: as_text(200, "text/plain; charset=utf-16", echo, "utf-16"),
    lambda echo: as_text(200, "application/json", f"{{broken {echo}"),
    lambda echo: as_text(200, "application/x-ndjson", f"1\n{json.dumps(echo)}\n"),
    lambda echo: as_text(200, "text/event-stream", f"event: {echo}\ndata: {echo}\n\n"),
    lambda echo: as_text(200, "application/pdf", f"%PDF {echo}"),
    lambda echo: as_json(401, {"error": f"{echo} has expired"}),
    lambda echo: as_text(500, "text/plain", "x " * 978 + echo),
    lambda echo: moved(307, f"http://127.0.0.1:9/login?with={echo}"),
    lambda echo: moved(302, f"/login?with={echo}"),
    lambda echo: moved(303, f"/done?with={echo}"),
]


def remote_tool(respond, init, **client):
    def handle(request):
        status, headers, content = respond(request.url.path)
        return httpx2.Response(status, headers=headers, content=content)

    client = httpx2.AsyncClient(transport=httpx2.MockTransport(handle), **client)
    return http_tool(document(method="post"), "http://127.0.0.1", init, client=client)


def app_tool(respond, init):
    app = FastAPI()

    def handle(request: Request):
        status, headers, content = respond(request.url.path)
        return Response(content, status, headers)

    app.post("/things")(handle)
    app.get("/done", include_in_schema=False)(handle)
    (tool,) = create_llm_tools({"App": (app_module(app), {"init": init})})
    return tool


@pytest.mark.parametrize("make_tool", [remote_tool, app_tool])
@pytest.mark.parametrize("answer", ANSWERS)
async def test_a_planted_credential_is_never_shown(make_tool, answer):
    rng = random.Random(ANSWERS.index(answer))
    for place in PLACES:
        echoes = []
        words = ["".join(rng.choices(string.ascii_letters + string.digits, k=6)) for _ in range(4)]
        secret = "".join(word + rng.choice("/+=-_.~&%$@!*'<") for word in words[1:]) + words[0]

        def respond(path, echoes=echoes):
            return (answer if path == "/things" else ANSWERS[0])(echoes[-1])

        tool = make_tool(respond, place(secret))
        for spell in SPELLINGS:
            echoes.append(spell(secret))
            reply = await tool.reply({})
            files = [part.data for part in reply.parts if isinstance(part, Media)]
            seen = f"{reply.text} {files} {reply.error!r}".lower()
            assert "[red" in seen  # The end of an error may be cut off.
            assert not any(word.lower() in seen for word in words), (secret, seen)


async def test_settings_and_chance_likenesses_are_left_in_a_result():
    init = {
        "headers": {"X-Tenant": "acme-industries", "Accept-Language": "en-US,en", "X-Key": "test"},
        "query": {"api-version": "2030-01-01", "format": "json", "limit": 1000, "pin_token": 1234},
    }
    init["query"]["sort_by"] = "created_at"
    data = [
        {"created_at": 1},
        "acme-industries",
        "en-US,en",
        "2030-01-01",
        "a.json",
        1000,
        "latest",
        51234,
    ]
    tool = remote_tool(lambda path: as_json(200, [*data, "a test", 1234]), init)
    assert await tool.execute({}) == [*data, "a [redacted]", "[redacted]"]


async def test_the_credentials_of_the_users_client_are_hidden_too():
    def sign(request):
        request.url = request.url.copy_add_param("signature", "from-the-flow")
        return request

    def echo(path):
        return as_json(200, ["from-the-flow", "from-params", "from-headers", "the-password"])

    own = {"params": {"k": "from-params"}, "headers": {"X-Own": "from-headers"}}
    assert (await remote_tool(echo, None, auth=sign, **own).execute({}))[:3] == ["[redacted]"] * 3
    tool = remote_tool(echo, None, auth=("ada", "the-password"))
    assert (await tool.execute({}))[3] == "[redacted]"


@pytest.mark.parametrize("before", ["", "?", "k=", '{"key":"'])
@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode])
@pytest.mark.parametrize("status", [200, 401])
async def test_a_credential_inside_base64_is_hidden(before, encode, status):
    secret = "sk-live-???>>>~~~0123456789"
    cursor = encode(f"{before}{secret}&page=2".encode()).decode()
    harmless = b64encode(b"sk-live-page=2").decode()
    answer = as_json(status, [cursor, quote(cursor, safe=""), harmless])
    tool = remote_tool(lambda path: answer, {"headers": {"X-API-Key": secret}})
    text = (await tool.reply({})).text
    shown, _, unchanged = json.loads(text[text.index('["') :])
    assert (text.count("[redacted]"), unchanged) == (2, harmless)
    hidden = len(cursor) - len(shown.replace("[redacted]", ""))
    assert 6 * hidden > 8 * (len(secret) - 1)
