"""Fetches the public test data that has a licence, each source at a pinned commit.

python -m scripts.fetch_corpus FOLDER
"""

import json
import lzma
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from scripts import cassettes, leaderboard

CREDITS = "CREDITS.md"
RECORDINGS = "recordings.jsonl.xz"


@dataclass(frozen=True)
class Source:
    """A Git repository at one commit, and what the corpus takes from it."""

    url: str
    commit: str
    licence: str
    credit: str
    paths: dict[str, str] = field(default_factory=dict)
    """Where each file, folder or glob of the repository goes. A glob goes into a folder."""
    convert: Callable[[Path], None] | None = None
    """Runs on the corpus folder once the files are there."""
    cassettes: str | None = None
    """A glob of recordings, whose exchanges are added to the corpus's one file of them."""


def write_calls(corpus: Path) -> None:
    """Replaces the leaderboard's own files by one file of tools with their calls."""
    published = corpus / "leaderboard"
    lines = [json.dumps(tool) + "\n" for tool in leaderboard.tools_with_calls(published)]
    (corpus / "calls.jsonl").write_text("".join(lines), encoding="utf-8")
    shutil.rmtree(published)


SOURCES = [
    Source(
        "https://github.com/json-schema-org/JSON-Schema-Test-Suite",
        "44401e0c046704b476ec9d2e2fccdaee618f259d",
        "MIT",
        "Julian Berman and contributors",
        {"remotes": "json_schema_suite/remotes"}
        | {
            f"tests/draft{draft}/*.json": f"json_schema_suite/tests/draft{draft}"
            for draft in ("4", "6", "7", "2019-09", "2020-12")
        },
    ),
    Source(
        "https://github.com/nst/JSONTestSuite",
        "1ef36fa01286573e846ac449e8683f8833c5b26a",
        "MIT",
        "Nicolas Seriot",
        {"test_parsing/y_*.json": "json_accept"},
    ),
    Source(
        "https://github.com/netlify/open-api",
        "650803172c55155ec34dcad94602e058477a4a98",
        "MIT",
        "Netlify",
        {"swagger.yml": "openapi/netlify.yaml"},
    ),
    Source(
        "https://github.com/OAI/learn.openapis.org",
        "cff6533ce5444b144946ef6ae2722c34ef6769e0",
        "CC-BY-4.0",
        "OpenAPI Initiative",
        {
            "examples/v2.0/json/petstore-expanded.json": "openapi/oai-petstore-expanded-v2.json",
            "examples/v3.0/uspto.yaml": "openapi/oai-uspto.yaml",
        },
    ),
    Source(
        "https://github.com/box/box-openapi",
        "c9a878a9824344129881392e2b08f7117201e82e",
        "Apache-2.0",
        "Box, Inc.",
        {"openapi.json": "openapi/box.json"},
    ),
    Source(
        "https://github.com/discord/discord-api-spec",
        "74fda0fad044407ea280043a03ffc9bc64c4e49e",
        "MIT",
        "Discord",
        {"specs/openapi.json": "openapi/discord.json"},
    ),
    Source(
        "https://github.com/Adyen/adyen-openapi",
        "aa014f0cbdb58ff5c44a2ff9d5fe734642210aff",
        "MIT",
        "Adyen bv",
        {"yaml/TransferService-v4.yaml": "openapi/adyen-transfers.yaml"},
    ),
    Source(
        "https://github.com/pydantic/pydantic-ai",
        "4fda38988f2939fa6ea9cdefcf120693e10ef491",
        "MIT",
        "Pydantic Services Inc.",
        cassettes="tests/**/cassettes/**/*.yaml",
    ),
    Source(
        "https://github.com/maruel/genai",
        "66b63e62283f032dc40f348b3a9885221bad394e",
        "Apache-2.0",
        "The authors of genai",
        cassettes="providers/*/testdata/**/*.yaml",
    ),
    Source(
        "https://github.com/charmbracelet/fantasy",
        "f6d4d1e3022229bd6e77717416336bf50e1693ad",
        "Apache-2.0",
        "Charmbracelet",
        cassettes="providertests/testdata/**/*.yaml",
    ),
    Source(
        "https://github.com/traceloop/openllmetry",
        "93429cfb9767e6b51db6cb35f6b70f758117669a",
        "Apache-2.0",
        "Traceloop",
        cassettes="packages/*/tests/**/cassettes/**/*.yaml",
    ),
    Source(
        "https://github.com/ShishirPatil/gorilla",
        "6ea57973c7a6097fd7c5915698c54c17c5b1b6c8",
        "Apache-2.0",
        "Berkeley Function Calling Leaderboard, Patil et al., UC Berkeley; "
        "sampled and converted to JSON Schema",
        {f"{leaderboard.FOLDER}/{name}": f"leaderboard/{name}" for name in leaderboard.FILES},
        write_calls,
    ),
]


class FetchError(Exception):
    """A source could not be fetched, or the folder is not ours to replace."""


def check_out(source: Source, folder: Path) -> None:
    """Downloads one commit, and of its files only the wanted ones and the licence."""
    wanted = [f"/{path}" for path in ("LICEN[CS]E*", source.cassettes, *source.paths) if path]
    commands = [
        ["init", "--quiet"],
        ["remote", "add", "origin", source.url],
        ["sparse-checkout", "set", "--no-cone", *wanted],
        ["fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", source.commit],
        ["-c", "core.autocrlf=false", "-c", "core.eol=lf", "checkout", "--quiet", source.commit],
    ]
    for command in commands:
        result = subprocess.run(["git", *command], cwd=folder, capture_output=True, text=True)
        if result.returncode:
            cause = result.stderr.strip()
            raise FetchError(f"cannot fetch {source.commit} of {source.url}: {cause}")


def copy(path: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        shutil.copytree(path, target)
    else:
        shutil.copyfile(path, target)


def matches(source: Source, checkout: Path, pattern: str) -> list[Path]:
    found = sorted(checkout.glob(pattern))
    if not found:
        raise FetchError(f"{source.url} has no {pattern} at {source.commit}")
    return found


def add_recordings(paths: list[Path], checkout: Path, project: str, corpus: Path) -> None:
    with lzma.open(corpus / RECORDINGS, "at", encoding="utf-8") as recordings:
        for path in paths:
            name = f"{project}:{path.relative_to(checkout).as_posix()}"
            for exchange in cassettes.exchanges(path, name):
                print(json.dumps(exchange), file=recordings)


def add(source: Source, corpus: Path) -> None:
    """Fetches one source into the corpus, with its licence."""
    project = source.url.rpartition("/")[2]
    with tempfile.TemporaryDirectory() as name:
        checkout = Path(name)
        check_out(source, checkout)
        for pattern, target in source.paths.items():
            for path in matches(source, checkout, pattern):
                if "*" in pattern:
                    copy(path, corpus / target / path.name)
                else:
                    copy(path, corpus / target)
        if source.cassettes:
            add_recordings(matches(source, checkout, source.cassettes), checkout, project, corpus)
        for path in checkout.glob("LICEN[CS]E*"):
            copy(path, corpus / "licences" / project / path.name)
    if source.convert:
        source.convert(corpus)


def fetch(sources: Iterable[Source], folder: Path) -> None:
    """Replaces `folder` once every source has arrived, so that tests never see half a corpus."""
    if folder.exists() and any(folder.iterdir()) and not (folder / CREDITS).exists():
        raise FetchError(f"{folder} holds other files than a corpus")
    with tempfile.TemporaryDirectory() as name:
        corpus = Path(name) / "corpus"
        corpus.mkdir()
        credits = ["# Credits\n"]
        for source in sources:
            print(f"Fetching {source.url}", flush=True)
            add(source, corpus)
            credits.append(
                f"- <{source.url}> at `{source.commit}`, {source.licence}: {source.credit}"
            )
        (corpus / CREDITS).write_text("\n".join(credits) + "\n", encoding="utf-8")
        if folder.exists():
            shutil.rmtree(folder)
        shutil.move(corpus, folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        fetch(SOURCES, Path(sys.argv[1]))
    except FetchError as error:
        sys.exit(str(error))
