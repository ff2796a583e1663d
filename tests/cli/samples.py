"""Input files, and the ways people save them."""

import codecs
import json
from pathlib import Path

FORECAST = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "days": {"type": "integer", "minimum": 1, "maximum": 7},
    },
    "required": ["city"],
    "additionalProperties": False,
}
UNTYPED = {"type": "object", "properties": {"payload": {}}, "required": ["payload"]}

SAVED_AS = {
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "bom": lambda content: codecs.BOM_UTF8 + content,
    "blank-lines-after": lambda content: content + b"\n \r\n\n",
    "no-final-newline": bytes.rstrip,
}


def write_json(name, document):
    Path(name).write_text(
        json.dumps(document, indent=2, ensure_ascii=False) + "\n", encoding="utf-8"
    )
    return name


def write_lines(name, *lines):
    texts = (
        line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines
    )
    Path(name).write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    return name


def resave(name, change):
    """A changed copy of the file, under a name that is not ASCII."""
    copy = Path(f"Größe 表 {name}")
    copy.write_bytes(change(Path(name).read_bytes()))
    return str(copy)


def assert_bad_input(result, *fragments):
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1
    assert all(fragment in result.stderr for fragment in fragments), result.stderr
