"""Runs a Python file, or the Python blocks of a Markdown page, with every address but loopback
closed.
"""

import ast
import asyncio
import inspect
import os
import runpy
import subprocess
import sys
import types
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
LOOPBACK = {"127.0.0.1", "::1", "localhost"}


@dataclass
class Block:
    language: str
    title: str | None  # ```json title="tools.json" is a file that later blocks use
    line: int
    text: str


def code_blocks(page):
    for token in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        if token.type == "fence":
            language, _, rest = token.info.partition(" ")
            title = rest.split('"')[1] if rest.startswith('title="') else None
            yield Block(language, title, token.map[0] + 1, token.content)


def save_files(page):
    for block in code_blocks(page):
        if block.title:
            Path(block.title).write_text(block.text, encoding="utf-8")


def run_blocks(page, namespace):
    """Runs the page's Python blocks in order.

    Those that `await` share one event loop; the rest run outside it.
    """
    with asyncio.Runner() as runner:
        for block in code_blocks(page):
            if block.language == "python":
                # The padding makes a traceback give the page's own line numbers.
                code = compile(
                    "\n" * block.line + block.text, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
                )
                if inspect.iscoroutine(result := eval(code, namespace)):
                    runner.run(result)
    return namespace


def clean_environment(**variables):
    """No key, proxy or base URL of the developer's reaches a child process."""
    kept = {
        name: os.environ[name]
        for name in ("LANG", "SYSTEMROOT", "TMPDIR", "PYTHONPATH")
        if name in os.environ
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return {
        **kept,
        "PATH": path,
        "HOME": os.getcwd(),
        "HF_HUB_OFFLINE": "1",
        "PYTHONUTF8": "1",
        **variables,
    }


def run_offline(path, **variables):
    """The standard output of `path`, run in a process of its own."""
    process = subprocess.run(
        [sys.executable, "-P", __file__, path],
        env=clean_environment(**variables),
        input="y\n" * 10,  # For a page that asks its user.
        capture_output=True,
        encoding="utf-8",
        timeout=180,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host is not None and os.fsdecode(host) not in LOOPBACK:
        raise PermissionError(f"examples run offline, and {host} is not loopback")


def main(path):
    sys.addaudithook(refuse_other_hosts)
    sys.argv = [str(path)]
    if path.suffix == ".py":
        runpy.run_path(str(path), run_name="__main__")
    else:
        sys.path.insert(0, os.getcwd())
        module = sys.modules["__main__"] = types.ModuleType("__main__")
        run_blocks(path, vars(module))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
