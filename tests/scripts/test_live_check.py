"""`make test-live`, against servers on the loopback interface."""

import json
import subprocess
import sys
import threading

import pytest
from websockets.sync.server import serve as serve_websocket

from scripts.live_check import SERVICES
from scripts.live_rules import RULES
from tests.core.dialect_rules import PROVIDERS, broken_rules
from tests.examples.offline import ROOT, clean_environment
from tests.examples.scripted_model import APIS, Turn, environment_for
from tests.loopback import Reply, serve
from tests.wire import WIRES
from toolwire import tool_for

HTTP_SERVICES = [name for name in SERVICES if name != "realtime"]
HTTP_PROVIDERS = sorted(set(PROVIDERS) - {"mcp", "json-schema", "openai-realtime"})
# Only the rule "formats" has a property of this name.
UNWELCOME = "hostname"
OFFLINE = """
import sys
from tests.examples.offline import refuse_other_hosts
sys.addaudithook(refuse_other_hosts)
from scripts.live_check import main
main()
"""


def run(*arguments, **variables):
    command, environment = (
        [sys.executable, "-c", OFFLINE, *arguments],
        clean_environment(**variables),
    )
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=180
    )


def rows(result, verdict):
    lines = [line for line in result.stdout.splitlines() if line[62:].startswith(verdict)]
    return sorted((line[:24].strip(), line[24:62].strip()) for line in lines)


def error(status, message):
    body = {"message": message, "error": {"code": status, "message": message}}
    return Reply(json.dumps(body).encode(), status, {"Content-Type": "application/json"})


def answer(request):
    (ending,) = filter(request.target.partition("?")[0].endswith, APIS)
    provider, tools, _ = APIS[ending](request.json())
    assert list(tools) == ["probe"]
    return WIRES[provider].body(Turn("OK"))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_probe_fits_the_dialect(provider):
    for rule, schema in RULES.items():
        spec = tool_for(schema, provider, "probe", fallback="json-string")
        assert list(broken_rules(provider, spec.parameters)) == [], rule


def test_each_rule_goes_to_each_provider_and_a_rejection_is_reported():
    def respond(request):
        return (
            error(400, "No such format") if UNWELCOME.encode() in request.body else answer(request)
        )

    with serve(respond) as server:
        result = run("--only", *HTTP_SERVICES, **environment_for(server.url))
    assert rows(result, "failed") == [], result.stdout
    assert rows(result, "rejected") == [(provider, "formats") for provider in HTTP_PROVIDERS], (
        result.stderr
    )
    assert result.stdout.count("No such format") >= len(HTTP_PROVIDERS)
    assert len(rows(result, "accepted")) + len(HTTP_PROVIDERS) == len(server.requests)
    assert (result.returncode, len(server.requests)) == (1, len(RULES) * len(HTTP_PROVIDERS))


def test_the_realtime_session():
    def session(socket):
        refused = UNWELCOME in socket.recv()
        socket.send(json.dumps({"type": "session.created"}))
        socket.send(
            json.dumps(
                {"type": "error", "error": {"message": "No"}}
                if refused
                else {"type": "session.updated"}
            )
        )

    with serve_websocket(session, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        result = run(
            "--only",
            "realtime",
            **environment_for(f"http://127.0.0.1:{server.socket.getsockname()[1]}"),
        )
    assert rows(result, "rejected") == [("openai-realtime", "formats")]
    assert len(rows(result, "accepted")) == len(RULES) - 1


def test_only_a_provider_with_a_key_is_asked():
    with serve(answer) as server:
        keyless = environment_for(server.url) | {service.key: "" for service in SERVICES.values()}
        nothing = run(**keyless)
        assert (nothing.returncode, server.requests) == (1, [])
        result = run("--anthropic-model", "chosen", **keyless | {"ANTHROPIC_API_KEY": "test"})
    assert result.returncode == 0
    assert "gemini: skipped, as GEMINI_API_KEY is not set" in result.stdout
    assert {request.json()["model"] for request in server.requests} == {"chosen"}


def test_a_bad_key_is_no_verdict_on_a_rule_and_is_not_printed():
    with serve(lambda _: error(400, "The key hunter2 is not valid")) as server:
        result = run(
            "--only", "anthropic", **environment_for(server.url) | {"ANTHROPIC_API_KEY": "hunter2"}
        )
    assert rows(result, "failed") == [
        ("anthropic", "plain object"),
        ("anthropic-strict", "plain object"),
    ]
    assert (result.returncode, len(server.requests)) == (1, 2)
    assert "hunter2" not in result.stdout + result.stderr
