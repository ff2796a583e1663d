"""The chat page, in headless Chromium, against a scripted model."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.examples.offline import ROOT, clean_environment
from tests.examples.scripted_model import Call, Turn, environment_for, in_order, scripted_model
from tests.loopback import Reply, serve

MARKUP = "<img src=x onerror=\"document.title='owned'\"><b>Zoë</b> is in."
ZOE = {"name": "Zoë <i>Ray</i>", "email": "zoe@example.com", "role": None}


@contextmanager
def chat_server(**variables):
    """Yields the URL of the example, run as its README says."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            "uvicorn",
            "examples.chat.app:app",
            "--app-dir",
            ROOT,
            "--fd",
            str(listener.fileno()),
        ]
        with subprocess.Popen(
            [sys.executable, "-m", *command],
            env=clean_environment(**variables),
            pass_fds=[listener.fileno()],
        ) as process:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            listener.close()
            try:
                yield url
            finally:
                process.terminate()


def ask(url):
    """The events for one message. Every question is answered with yes."""
    body, events = {"messages": [{"role": "user", "content": "Hi"}]}, []
    while not events or events[-1]["type"] == "question":
        response = httpx2.post(f"{url}/chat", json=body, timeout=60)
        new = [json.loads(line) for line in response.raise_for_status().text.splitlines()]
        history = [message for event in new for message in event.get("messages", ())]
        body, events = {"messages": body["messages"] + history, "approved": True}, events + new
    return events


def rows():
    with closing(sqlite3.connect("chat.db")) as database:
        return database.execute("SELECT id, name, email, role FROM users").fetchall()


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("TOOLWIRE_REQUIRE_BROWSER") == "1" else pytest.skip)(
            "Chromium is not installed"
        )
    # Chromium can resolve no name, so its own background traffic stays on this machine too.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=offline) as browser,
    ):
        yield browser.new_page(viewport={"width": 900, "height": 760})


def send(page, text):
    page.get_by_label("Message").fill(text)
    page.get_by_role("button", name="Send").click()


def test_a_message_creates_a_row_and_markup_shows_as_text(page, tmp_path):
    script = in_order(
        Turn("Adding her.", Call("UserController_create_user", {"user": {**ZOE, "role": "owner"}})),
        Turn(Call("UserController_create_user", {"user": ZOE})),
        Turn(MARKUP),
        Turn("You are welcome."),
    )
    with scripted_model(script) as model, chat_server(**model.environment) as url:
        page.goto(url)
        send(page, "Add <u>Zoë</u>, zoe@example.com")
        expect(page.locator(".text").last).to_have_text(MARKUP, timeout=30_000)
        send(page, "Thanks")
        expect(page.locator(".text").last).to_have_text("You are welcome.", timeout=30_000)
        page.screenshot(path=tmp_path / "chat.png")

    assert rows() == [(1, "Zoë <i>Ray</i>", "zoe@example.com", "user")]
    kinds = page.locator("#log > div").evaluate_all(
        "entries => entries.map(entry => entry.className)"
    )
    assert kinds == ["user", "text", "call", "failure", "call", "result", "text", "user", "text"]
    expect(page.locator(".failure")).to_contain_text("role")
    expect(page.locator("#log > div *")).to_have_count(0)
    assert page.title() == "toolwire chat"
    assert len(model.prompts[-1].results) == 2, "the page sends the whole conversation back"
    assert not any(b"password_hash" in request.body for request in model.requests)


def test_the_page_asks_before_it_deletes(page):
    def delete():
        return Call("UserController_delete_user", {"id": 1})

    other = Call(
        "UserController_create_user", {"user": {**ZOE, "name": "Ada", "email": "ada@example.com"}}
    )
    script = in_order(
        Turn(Call("UserController_create_user", {"user": ZOE})),
        Turn(delete()),
        Turn("She stays."),
        Turn(other, delete()),
        Turn(Call("UserController_delete_user", {"id": 2})),
    )
    allow, refuse = (page.get_by_role("button", name=name) for name in ("Allow", "Refuse"))
    with scripted_model(script) as model, chat_server(**model.environment) as url:
        page.goto(url)
        expect(allow).to_be_hidden()
        send(page, "Add Zoë, then delete her")
        expect(refuse).to_be_visible(timeout=30_000)
        expect(page.get_by_label("Message")).to_be_hidden()
        expect(page.locator(".call").last).to_have_text('UserController_delete_user {"id": 1}')
        refuse.click()
        expect(page.locator(".text").last).to_have_text("She stays.", timeout=30_000)
        assert model.prompts[-1].results[-1] == "Error: The user has not approved this call."

        send(page, "Replace her with Ada")
        expect(allow).to_be_visible(timeout=30_000)
        assert [row[0] for row in rows()] == [1], "no call of a turn runs while it waits"
        allow.click()
        expect(page.locator(".question")).to_have_count(3, timeout=30_000)
    assert [row[1] for row in rows()] == ["Ada"], "one approval is for one turn"


def test_a_turn_that_was_cut_off_deletes_nothing():
    cut = Turn(
        Call("UserController_delete_user", {"id": 1}),
        Call("UserController_list_users", ""),
        stop="length",
    )
    script = in_order(Turn(Call("UserController_create_user", {"user": ZOE})), cut, Turn("Sorry."))
    with scripted_model(script) as model, chat_server(**model.environment) as url:
        events = ask(url)
    assert [event["type"] for event in events].count("failure") == 2
    assert len(rows()) == 1


def test_the_page_says_when_no_model_is_set(page):
    with chat_server() as url:
        page.goto(url)
        send(page, "Hello")
        expect(page.locator(".error")).to_contain_text("OPENAI_BASE_URL", timeout=30_000)
        expect(page.get_by_role("button", name="Send")).to_be_enabled()


def test_every_tool_works_and_turns_are_bounded():
    unchanged = {"name": None, "email": None, "role": None}
    calls = [
        Call("UserController_create_user", {"user": ZOE}),
        Call("UserController_create_user", {"user": ZOE}),
        Call("UserController_create_user", {"user": {**ZOE, "email": "other@example.com"}}),
        Call("UserController_update_user", {"id": 1, "changes": {**unchanged, "role": "admin"}}),
        Call("UserController_update_user", {"id": 1, "changes": unchanged}),
        Call("UserController_delete_user", {"id": 2}),
        Call("UserController_delete_user", {"id": 2}),
    ]

    def script(prompt):
        return Turn(Call("UserController_list_users", "")) if prompt.results else Turn(*calls)

    with scripted_model(script) as model, chat_server(**model.environment) as url:
        events = ask(url)

    outcomes = [event for event in events if event["type"] in ("result", "failure")]
    assert [index for index, event in enumerate(outcomes) if event["type"] == "failure"] == [
        1,
        4,
        6,
    ]
    assert json.loads(outcomes[-1]["text"]) == [{**ZOE, "id": 1, "role": "admin"}]
    assert len(model.prompts) == 1 + 8, "the answer to a question begins a new count"
    assert events[-1] == {
        "type": "error",
        "text": "Stopped: the model was still calling tools after 8 turns.",
    }


def test_a_refusal_by_the_provider_is_an_error_event():
    refusal = Reply(b'{"error": {"message": "No such model"}}', 404)
    with serve(lambda request: refusal) as model, chat_server(**environment_for(model.url)) as url:
        (event,) = ask(url)
    assert event["type"] == "error"
    assert "No such model" in event["text"]
