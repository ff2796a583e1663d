"""Ranking tools for a query. Imports the `router` extra."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import bm25s
import numpy as np
from bm25s.stopwords import STOPWORDS_EN_PLUS
from numpy.typing import NDArray
from py_rust_stemmers import SnowballStemmer

from toolwire.toolbox._router import Embed
from toolwire.toolbox._tool import Tool

Scores = NDArray[np.floating]

_VECTOR_WEIGHT = 2
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Kana and Han, where a character stands in for a word.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_{_UNSPACED}]+|\d+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_STOP_WORDS = frozenset(STOPWORDS_EN_PLUS)
_stem = lru_cache(maxsize=65_536)(SnowballStemmer("english").stem_word)


class Index:
    def __init__(self, tools: list[Tool], embed: Embed | None) -> None:
        self._tools = list(tools)
        self._embed = embed
        headings = [f"{' '.join(_words(tool.name))}. {tool.description}" for tool in tools]
        details = [" ".join(_schema_texts(tool.parameters)) for tool in tools]
        # What a tool is called and says of itself counts twice as much as its parameters.
        documents = [_terms(heading) * 2 + _terms(detail) for heading, detail in zip(headings, details, strict=True)]
        self._lexical = bm25s.BM25()
        self._lexical.index([terms or [""] for terms in documents], show_progress=False)
        if embed is not None:
            self._vectors = _unit_vectors(embed, [" ".join(pair) for pair in zip(headings, details, strict=True)])

    def best(self, query: str, k: int) -> list[Tool]:
        scores = self._lexical.get_scores_from_ids(self._lexical.get_tokens_ids(_terms(query)))
        if self._embed is not None:
            similarities = self._vectors @ _unit_vectors(self._embed, [query])[0]
            scores = _standardised(scores) + _VECTOR_WEIGHT * _standardised(similarities)
        # A stable sort keeps ties in declared order, so that a repeated request hits the provider's prompt cache.
        return [self._tools[position] for position in np.argsort(-scores, kind="stable")[:k]]


def _words(text: str) -> list[str]:
    return _WORD.findall(_CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", text)).casefold())


def _terms(text: str) -> list[str]:
    return [_stem(word) for word in _words(text) if word not in _STOP_WORDS]


def _schema_texts(schema: Any) -> Iterator[str]:
    """The property names, descriptions and allowed strings of a schema, at any depth."""
    if not isinstance(schema, dict):
        return
    if isinstance(description := schema.get("description"), str):
        yield description
    yield from (value for value in schema.get("enum", ()) if isinstance(value, str))
    for name, member in schema.get("properties", {}).items():
        yield " ".join(_words(name))
        yield from _schema_texts(member)
    members = [schema.get("items"), schema.get("additionalProperties"), *schema.get("$defs", {}).values()]
    for member in (*members, *schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
        yield from _schema_texts(member)


def _unit_vectors(embed: Embed, texts: list[str]) -> Scores:
    vectors = np.asarray(list(embed(texts)), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts):
        raise ValueError(f"embed must give one vector a text, but gave the shape {vectors.shape} for {len(texts)}")
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit: Scores = vectors / np.where(norms, norms, 1)
    return unit


def _standardised(scores: Scores) -> Scores:
    """On one scale, BM25 and cosine scores can be added."""
    result: Scores = (scores - scores.mean()) / (scores.std() or 1)
    return result
