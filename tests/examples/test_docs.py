"""Every code block of the README and the docs.

A page runs in an empty directory that holds a copy of examples/, and each block that has a
`title="file"`. Its Python blocks run in order in one namespace. In its shell blocks every
`toolwire` command runs; one that follows a `$` must print what the page shows, where `...` stands
for any text.
"""

import doctest
import importlib
import json
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.examples.offline import ROOT, clean_environment, code_blocks, run_offline, save_files
from tests.examples.scripted_model import Call, Turn, scripted_model

PAGES = [*ROOT.glob("README.md"), ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SHELLS = {"sh", "bash", "shell", "console"}
FORMATTED = {
    "date": "2027-03-01",
    "date-time": "2027-03-01T09:00:00Z",
    "duration": "PT1H",
    "email": "ada@example.com",
    "time": "09:00:00Z",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def sample(schema):
    """A plain value that fits `schema`, for the model to call a page's tool with."""
    if members := schema.get("anyOf") or schema.get("any_of"):
        return sample(members[0])
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    kind = schema.get("type", "object")
    match (kind if isinstance(kind, str) else kind[0]).lower():
        case "object":
            return {name: sample(schema["properties"][name]) for name in schema.get("required", [])}
        case "array":
            return [sample(schema.get("items", {}))]
        case "integer" | "number":
            return schema.get("minimum", 1)
        case "string":
            return FORMATTED.get(schema.get("format"), "ada@example.com")
        case other:
            return {"boolean": True, "null": None}[other]


def call_the_first_tool(prompt):
    if prompt.results or not prompt.tools:
        return Turn("Done.")
    name, parameters = next(iter(prompt.tools.items()))
    return Turn(Call(name, sample(parameters)))


def pages_with(languages):
    return [
        pytest.param(page, id=str(page.relative_to(ROOT)))
        for page in PAGES
        if any(block.language in languages for block in code_blocks(page))
    ]


@pytest.fixture
def files(page):
    shutil.copytree(ROOT / "examples", "examples")
    save_files(page)


@pytest.mark.parametrize("page", pages_with({"python"}))
def test_python_blocks(page, files):
    with scripted_model(call_the_first_tool) as model:
        run_offline(page, **model.environment)  # asserts that the process succeeds


def commands(block):
    """Yields each command, with the output that the page shows for it or None."""
    text = block.text.replace("\\\n", "")
    if block.language == "console":
        for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, _, output = entry.partition("\n")
            yield command, output
    else:
        yield from ((line, None) for line in text.splitlines())


def run_until_listening(command):
    arguments = ["bash", "-c", f"exec {command.partition(' #')[0]} --port 0"]
    with subprocess.Popen(
        arguments, env=clean_environment(), stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert any("http://127.0.0.1:" in line for line in server.stderr), command
        finally:
            server.terminate()


def run_to_the_end(command, shown):
    result = subprocess.run(
        ["bash", "-c", command],
        env=clean_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=60,
    )
    context = f"$ {command}\n{result.stdout}"
    assert result.returncode in (0, 1), context
    assert "Traceback" not in result.stdout, context
    if shown is not None:
        assert doctest.OutputChecker().check_output(
            shown.strip(), result.stdout.strip(), doctest.ELLIPSIS
        ), context


@pytest.mark.parametrize("page", pages_with(SHELLS))
def test_shell_blocks(page, files):
    for block in code_blocks(page):
        for command, shown in commands(block) if block.language in SHELLS else ():
            command, runs_toolwire = re.subn(
                r"(^|\| )toolwire ", r"\1python -P -m toolwire ", command
            )
            if not runs_toolwire:
                # Installing and building are for CI to run.
                assert subprocess.run(["bash", "-n", "-c", command]).returncode == 0, command
            elif "--http" in command:
                run_until_listening(command)
            else:
                run_to_the_end(command, shown)


@pytest.mark.parametrize("page", pages_with({"json"}))
def test_json_blocks(page):
    for block in code_blocks(page):
        if block.language == "json":
            assert isinstance(json.loads(block.text), dict | list)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    html = MarkdownIt().enable("table").render(page.read_text(encoding="utf-8"))
    for link in re.findall(r'(?:href|src)="(?!https?:)([^"]*)"', html):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_a_page_cannot_leave_loopback_and_a_failing_block_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    # The audit event alone: nothing is looked up or sent.
    page.write_text(
        '# Page\n\n```python\nimport sys\nsys.audit("socket.getaddrinfo", '
        '"elsewhere.invalid")\n```\n'
    )
    with pytest.raises(AssertionError, match=r'(?s)page.md", line 5.*is not loopback'):
        run_offline(page)


def test_the_reference_has_each_public_name_once():
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/reference/*.md"))
    listed = re.findall(r"^::: \S+\.(\w+)$", pages, re.MULTILINE)
    integrations = ["mcp", "langchain", "pydantic_ai", "openai_agents"]
    modules = ["toolwire", "toolwire.envelopes", "toolwire.extras"]
    modules += ["toolwire.toolbox", "toolwire.toolbox.mcp"]
    modules += [f"toolwire.integrations.{name}" for name in integrations]
    public = {name for module in modules for name in importlib.import_module(module).__all__}
    assert sorted(listed) == sorted(public)
