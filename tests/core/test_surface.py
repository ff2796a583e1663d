"""The public names: each is exported and documented."""

import ast
import inspect
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

import pytest

import toolwire
from toolwire import (
    Provider,
    Validator,
    _native,
    create_llm_tools,
    operation,
    pick,
    tool_for,
    toolbox,
    tools_for,
)

PACKAGE = Path(toolwire.__file__).parent
PUBLIC = {name: getattr(module, name) for module in (toolwire, toolbox) for name in module.__all__}
CLASSES = {name: value for name, value in PUBLIC.items() if isinstance(value, type)}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isroutine(value)}
STUB = ast.parse((PACKAGE / "_native.pyi").read_text(encoding="utf-8"))


@dataclass
class Visit:
    guests: int


def sign_in(user: str, key: str): ...


def members_of(cls):
    """The public methods and properties that toolwire defines, by name."""
    ours = [
        base
        for base in cls.__mro__
        if base.__module__.startswith("toolwire") and "_frozen" not in base.__module__
    ]
    return {
        name: getattr(cls, name) for base in ours for name in vars(base) if not name.startswith("_")
    }


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_parameter_is_explained(name):
    function = FUNCTIONS[name]
    for parameter in inspect.signature(function).parameters:
        assert re.search(rf"\b{parameter}\b", function.__doc__), parameter


@pytest.mark.parametrize("name", CLASSES)
def test_each_class_and_method_has_a_docstring(name):
    members = {
        key: member
        for key, member in members_of(CLASSES[name]).items()
        if not inspect.ismemberdescriptor(member)
    }
    described = {name: CLASSES[name]} | {
        key: each for key, each in members.items() if not isinstance(each, str | tuple | None)
    }
    assert [key for key, each in described.items() if not each.__doc__] == []


def test_the_stub_has_the_docstrings_of_the_native_module():
    documented = {}
    for node in STUB.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name in PUBLIC:
            documented.setdefault(node.name, ast.get_docstring(node))
            methods = [
                each
                for each in node.body
                if isinstance(each, ast.FunctionDef) and each.name[0] != "_"
            ]
            documented |= {f"{node.name}.{each.name}": ast.get_docstring(each) for each in methods}
    native = {
        name: value for name, value in PUBLIC.items() if value is getattr(_native, name, None)
    }
    members = {
        f"{name}.{key}": each
        for name in native.keys() & CLASSES
        for key, each in members_of(native[name]).items()
    }
    words = {name: text.split() for name, text in documented.items()}
    assert words == {name: value.__doc__.split() for name, value in (native | members).items()}


def test_the_provider_type_names_every_provider():
    assert get_args(Provider) == _native.PROVIDERS


def test_what_a_user_is_given_is_exported_and_has_a_useful_repr():
    tools = tools_for([Visit], "anthropic")
    turn = tools.read({"content": [{"type": "tool_use", "id": "t1", "name": "Visit", "input": {}}]})
    text = tools.stream_text("hermes")
    text.feed('<tool_call>{"name": "Visit", "arguments": {"guests": 2, ')
    stream = Validator(list[int]).stream()
    stream.feed("[1, 2")
    module = pick({"ping": operation("Ping")(lambda: "pong")}, ["ping"])
    box = create_llm_tools({"Net": module})
    shown = [
        (Validator(Visit), "<Validator of Visit>"),
        (Validator(list[int]), "<Validator of list[int]>"),
        (Validator({"type": "string"}), "<Validator of a JSON Schema>"),
        (Validator(partial(sign_in, key="secret")), "<Validator of a partial>"),
        (tools.spec("Visit").validator, "<Validator of Visit for anthropic>"),
        (tool_for(dict[str, int], "gemini", "count").notes[0], "Note(path=(), message="),
        (stream, "<Stream at [1]>"),
        (turn, "Turn(text='', reasoning='', calls=[Call(id='t1', name='Visit', error='guests: "),
        (turn.calls[0].error.issues[0], "Issue(('guests',), 'missing', "),
        (tools.stream(), "<TurnStream of 0 characters and 0 calls>"),
        (text, "<TextStream of 0 characters"),
        (text.calls[0], "PartialCall(id=None, name='Visit', partial={'guests': 2}, error=None)"),
        (module, "<Module of 1: ping>"),
        (box, "<Toolbox of 1"),
        (box["Net_ping"], "<Tool Net_ping>"),
        (box["Net_ping"].reply_sync(), "<Reply 'pong'>"),
    ]
    for value, start in shown:
        assert type(value) in CLASSES.values()
        assert repr(value).startswith(start)

    with pytest.raises(toolwire.ValidationError):
        stream.feed(', "three"')
    assert repr(stream).startswith("<Stream failed at [1, 2")


def test_importing_loads_neither_the_toolbox_nor_a_dependency():
    code = (
        "import sys; before = set(sys.modules); import toolwire; print(*set(sys.modules) - before)"
    )
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"toolwire"}
    assert not loaded & {
        "asyncio",
        "inspect",
        "toolwire.toolbox",
        "toolwire._declarations",
        "toolwire._results",
    }
