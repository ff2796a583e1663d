"""`make corpus`, against git repositories on disk."""

import base64
import gzip
import json
import subprocess
from dataclasses import replace

import pytest
import yaml

from scripts import leaderboard
from scripts.fetch_corpus import SOURCES, FetchError, Source, fetch
from tests import corpus


def commit(repository, files):
    for name, content in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_bytes(content.encode())
    author = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for command in (
        ["init", "--quiet"],
        ["config", "uploadpack.allowFilter", "true"],
        ["add", "."],
        [*author, "commit", "--quiet", "--message=Add files"],
    ):
        subprocess.run(["git", *command], cwd=repository, check=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repository, text=True).strip()


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def source(tmp_path):
    repository = tmp_path / "upstream"
    files = {
        "LICENSE": "Free",
        "api.yml": "old",
        "cases/y_a": "a",
        "cases/n_b": "b",
        "tree/deep/c": "c",
        "other": "",
    }
    pinned = commit(repository, files)
    commit(repository, {"api.yml": "new"})
    paths = {"api.yml": "openapi/api.yaml", "cases/y_*": "accept", "tree": "suite/tree"}
    return Source(repository.as_uri(), pinned, "MIT", "The authors", paths)


def test_the_wanted_files_of_the_pinned_commit_replace_the_corpus(source, tmp_path):
    folder = tmp_path / "corpus"
    fetch([replace(source, paths={"other": "stale"})], folder)
    fetch([source], folder)
    found = contents(folder)
    assert f"`{source.commit}`, MIT: The authors" in found.pop("CREDITS.md")
    assert found == {
        "openapi/api.yaml": "old",
        "accept/y_a": "a",
        "suite/tree/deep/c": "c",
        "licences/upstream/LICENSE": "Free",
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [({"commit": "1" * 40}, "cannot fetch 1111"), ({"paths": {"gone": "x"}}, "has no gone")],
)
def test_a_failure_names_its_cause_and_leaves_the_corpus(source, tmp_path, change, message):
    folder = tmp_path / "corpus"
    fetch([source], folder)
    before = contents(folder)
    with pytest.raises(FetchError, match=message):
        fetch([replace(source, **change)], folder)
    assert contents(folder) == before


def test_a_folder_of_other_files_is_not_replaced(source, tmp_path):
    with pytest.raises(FetchError, match="other files"):
        fetch([source], tmp_path)


def test_the_leaderboards_answers_become_calls_that_the_tests_find(tmp_path, monkeypatch):
    kept, dropped = "get_user_info", "get_user"
    assert leaderboard.is_sampled("getInfo.user2")
    assert not leaderboard.is_sampled(dropped)
    area = {"type": "dict", "properties": {"size": {"type": "float"}, "type": {"type": "any"}}}
    parameters = {
        "type": "dict",
        "properties": {"areas": {"type": "tuple", "items": area}},
        "required": ["areas"],
    }
    functions = [
        {"name": name, "description": "Looks up.", "parameters": parameters}
        for name in (kept, dropped)
    ]
    answer = {"areas": [[{"size": [1.5, 2], "type": ["", "lawn"]}]]}
    calls = [{kept: answer}, {kept: answer}, {kept: {"areas": ["no list"]}}, {dropped: answer}]
    rows = [{"id": "q", "function": functions}, {"id": "q", "ground_truth": calls}]

    published, repository = SOURCES[-1], tmp_path / "upstream"
    pinned = commit(
        repository, {path: json.dumps(rows["possible_answer" in path]) for path in published.paths}
    )
    fetch([replace(published, url=repository.as_uri(), commit=pinned)], tmp_path / "corpus")

    monkeypatch.delenv("TOOLWIRE_CORPUS", raising=False)
    monkeypatch.setattr(corpus, "FETCHED", tmp_path / "corpus")
    (tool,) = corpus.real_tools()
    assert tool["schema"]["properties"]["areas"] == {
        "type": "array",
        "items": {"type": "object", "properties": {"size": {"type": "number"}, "type": {}}},
    }
    assert tool["valid"] == [{"areas": [{"size": 1.5, "type": "lawn"}]}, {"areas": [{"size": 1.5}]}]
    with pytest.raises(pytest.skip.Exception, match="has no openapi"):
        corpus.corpus_path("openapi")


def test_the_cassettes_of_several_projects_become_one_file_of_exchanges(tmp_path, monkeypatch):
    def cassette(*pairs):
        interactions = [{"request": request, "response": response} for request, response in pairs]
        return yaml.safe_dump({"interactions": interactions})

    secret = {"headers": {"authorization": ["Bearer k3y"]}}
    ok = {"status": {"code": 200}}
    from_python = cassette(
        ({"uri": "https://a.test/v1/embeddings", "body": "{}"}, {"body": {"string": "{}"}, **ok}),
        (
            {"uri": "https://a.test/v1/messages?key=k3y", "parsed_body": {"n": 1}, **secret},
            {"body": {"string": gzip.compress(b'{"content": []}')}, **ok},
        ),
        (
            {"uri": "https://a.test/model/m/converse-stream", "body": "{}"},
            {"body": {"string": b"\0\xff"}, **ok},
        ),
    )
    from_go = cassette(
        (
            {"url": "https://b.test/v1/chat/completions", "body": '{"stream": true}'},
            {"body": '{"error": "Slow down"}', "status": "429 Too Many Requests", "code": 429},
        )
    )
    published = [source for source in SOURCES if source.cassettes]
    files = [
        {"tests/cassettes/a.yaml": from_python, "tests/models/cassettes/b.yaml": "[]"},
        {"providers/groq/testdata/Test/c.yaml": from_go},
    ]
    sources = []
    for name, source, own in zip(["python", "go"], published, files, strict=False):
        pinned = commit(tmp_path / name, own)
        sources.append(replace(source, url=(tmp_path / name).as_uri(), commit=pinned))
    fetch(sources, tmp_path / "corpus")

    monkeypatch.setenv("TOOLWIRE_CORPUS", str(tmp_path / "corpus"))
    whole, streamed, refused = corpus.recordings()
    assert whole == {
        "id": "python:tests/cassettes/a.yaml#1",
        "provider": "anthropic",
        "status": 200,
        "request": {"n": 1},
        "is_stream": False,
        "body": '{"content": []}',
    }
    assert streamed["is_stream"]
    assert base64.b64decode(streamed["frames"]) == b"\0\xff"
    assert (refused["provider"], refused["status"], refused["is_stream"]) == ("openai", 429, False)
