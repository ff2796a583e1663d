"""Turns the files of the Berkeley Function Calling Leaderboard into tools with valid calls."""

import hashlib
import json
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import jsonschema_rs

FOLDER = "berkeley-function-call-leaderboard/bfcl_eval/data"
CATEGORIES = [
    "live_simple",
    "live_multiple",
    "simple_python",
    "multiple",
    "live_parallel",
    "live_parallel_multiple",
    "parallel",
    "parallel_multiple",
]
QUESTIONS = [f"BFCL_v4_{category}.json" for category in CATEGORIES]
FILES = [*QUESTIONS, *(f"possible_answer/{name}" for name in QUESTIONS)]
TYPES = {"dict": "object", "float": "number", "tuple": "array"}
# Among the accepted values of an argument, this one means that it may be left out.
LEFT_OUT = ""


def json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """The leaderboard names its types as Python does."""
    converted = dict(schema)
    if schema.get("type") == "any":
        del converted["type"]
    elif "type" in schema:
        converted["type"] = TYPES.get(schema["type"], schema["type"])
    if "properties" in schema:
        converted["properties"] = {
            name: json_schema(each) for name, each in schema["properties"].items()
        }
    if "items" in schema:
        converted["items"] = json_schema(schema["items"])
    return converted


def first_choice(answer: object, *, with_optional: bool) -> object:
    """A call from an answer, which lists the accepted values of each argument."""
    if isinstance(answer, list):
        return [first_choice(item, with_optional=with_optional) for item in answer]
    if not isinstance(answer, dict):
        return answer
    chosen = {}
    for name, accepted in answer.items():
        choices = accepted if isinstance(accepted, list) else [accepted]
        values = [value for value in choices if value != LEFT_OUT]
        if values and (with_optional or LEFT_OUT not in choices):
            chosen[name] = first_choice(values[0], with_optional=with_optional)
    return chosen


def is_sampled(name: str) -> bool:
    """Keeps half of the tools, to keep the tests short.

    Names made of the same words stay or go together.
    """
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    key = " ".join(sorted({word.lower() for word in words}))
    return hashlib.sha256(key.encode()).digest()[0] % 2 == 0


def _rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def _answered(folder: Path) -> Iterator[tuple[dict[str, Any], object]]:
    """Each expected call, with the definition that its question offered."""
    for name in QUESTIONS:
        rows = _rows(folder / "possible_answer" / name)
        answers = {row["id"]: row["ground_truth"] for row in rows}
        for question in _rows(folder / name):
            calls = answers.get(question["id"], ())
            for call, function in product(calls, question["function"]):
                if function["name"] in call:
                    yield function, call[function["name"]]


def tools_with_calls(folder: Path) -> list[dict[str, Any]]:
    """One record for each name and schema.

    Some published answers break their own schema, and are dropped.
    """
    tools: dict[str, dict[str, Any]] = {}
    for function, answer in _answered(folder):
        name = function["name"]
        if not is_sampled(name):
            continue
        schema = json_schema(function["parameters"])
        digest = hashlib.sha256(json.dumps(schema, sort_keys=True).encode()).hexdigest()
        key = f"bfcl/{name}/{digest[:8]}"
        record = {"id": key, "name": name, "description": function["description"], "schema": schema}
        valid = tools.setdefault(key, record | {"valid": [], "invalid": []})["valid"]
        for with_optional in (True, False):
            call = first_choice(answer, with_optional=with_optional)
            if call not in valid and jsonschema_rs.is_valid(schema, call, validate_formats=True):
                valid.append(call)
    return [tool for tool in tools.values() if tool["valid"]]
