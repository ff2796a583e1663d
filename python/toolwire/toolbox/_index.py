"""Ranking tools for a query. Imports the `router` extra."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator
from functools import lru_cache
from itertools import islice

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
_STEMMER = SnowballStemmer("english")


class Index:
    """Ranks tools by the stems and the fragments of words, and with `embed` by meaning too."""

    def __init__(self, tools: list[Tool], embed: Embed | None) -> None:
        self._tools = list(tools)
        self._embed = embed
        headings = [f"{' '.join(_words(tool.name))}. {tool.description}" for tool in tools]
        details = [" ".join(_schema_texts(tool.parameters)) for tool in tools]
        texts = list(zip(headings, details, strict=True))
        self._by_stem = _Bm25(texts, _stems)
        self._by_fragment = _Bm25(texts, _fragments)
        if embed is not None:
            self._vectors = _unit_vectors(embed, [" ".join(pair) for pair in texts])

    def best(self, query: str, k: int, among: Container[str]) -> list[Tool]:
        """The `k` best of the tools whose names are in `among`; none if none of them matches."""
        words = _keywords(query)
        by_stem = self._by_stem.scores(words)
        scores = _standardised(by_stem) + _standardised(self._by_fragment.scores(words))
        matches = by_stem > 0
        if self._embed is not None and words:
            similarities = self._vectors @ _unit_vectors(self._embed, [query])[0]
            scores = _standardised(scores) + _VECTOR_WEIGHT * _standardised(similarities)
            matches |= similarities > 0
        if not (self._any_of(matches, among) or self._nearly_matches(words, among)):
            return []
        # A stable sort keeps ties in declared order, so that a repeated request hits the provider's
        # prompt cache.
        ranked = (self._tools[position] for position in np.argsort(-scores, kind="stable"))
        return list(islice((tool for tool in ranked if tool.name in among), k))

    def _nearly_matches(self, words: list[str], among: Container[str]) -> bool:
        """Whether a tool has half of the fragments of one of the words, as after a typo."""
        for word in set(words):
            fragments = _fragments(word)
            found = np.zeros(len(self._tools))
            for fragment in fragments:
                found += self._by_fragment.scores_of_terms([fragment]) > 0
            if fragments and self._any_of(2 * found >= len(fragments), among):
                return True
        return False

    def _any_of(self, matches: NDArray[np.bool_], among: Container[str]) -> bool:
        return any(self._tools[position].name in among for position in np.flatnonzero(matches))


class _Bm25:
    """Scores each tool's text for a query. `terms_of` says what is looked up for one word."""

    def __init__(
        self, texts: list[tuple[str, str]], terms_of: Callable[[str], tuple[str, ...]]
    ) -> None:
        self._terms_of = terms_of
        documents = []
        for heading, detail in texts:
            # A tool's name and description count twice as much as its parameters.
            terms = self._terms(_keywords(heading) * 2 + _keywords(detail))
            documents.append(terms or [""])
        self._index = bm25s.BM25()
        self._index.index(documents, show_progress=False)

    def scores(self, words: list[str]) -> Scores:
        return self.scores_of_terms(self._terms(words))

    def scores_of_terms(self, terms: list[str]) -> Scores:
        scores: Scores = self._index.get_scores_from_ids(self._index.get_tokens_ids(terms))
        return scores

    def _terms(self, words: list[str]) -> list[str]:
        return [term for word in words for term in self._terms_of(word)]


def _keywords(text: str) -> list[str]:
    return [word for word in _words(text) if word not in _STOP_WORDS]


def _words(text: str) -> list[str]:
    return _WORD.findall(_CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", text)).casefold())


@lru_cache(maxsize=65_536)
def _stems(word: str) -> tuple[str]:
    return (_STEMMER.stem_word(word),)


@lru_cache(maxsize=65_536)
def _fragments(word: str) -> tuple[str, ...]:
    """Runs of four letters, which match through typos, compounds and foreign endings."""
    if word.isdigit():
        return ()
    padded = f" {word} "
    starts = range(max(1, len(padded) - 3))
    return tuple(padded[start : start + 4] for start in starts)


def _schema_texts(schema: object) -> Iterator[str]:
    """The property names, descriptions and allowed strings of a schema, at any depth."""
    if not isinstance(schema, dict):
        return
    if isinstance(description := schema.get("description"), str):
        yield description
    yield from (value for value in schema.get("enum", ()) if isinstance(value, str))
    for name, member in schema.get("properties", {}).items():
        yield " ".join(_words(name))
        yield from _schema_texts(member)
    members = [schema.get("items"), schema.get("additionalProperties")]
    members += schema.get("$defs", {}).values()
    for combinator in ("anyOf", "oneOf", "allOf"):
        members += schema.get(combinator, ())
    for member in members:
        yield from _schema_texts(member)


def _unit_vectors(embed: Embed, texts: list[str]) -> Scores:
    vectors = np.asarray(list(embed(texts)), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts):
        raise ValueError(
            "embed must give one vector a text, "
            f"but gave the shape {vectors.shape} for {len(texts)}"
        )
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit: Scores = vectors / np.where(norms, norms, 1)
    return unit


def _standardised(scores: Scores) -> Scores:
    """Puts scores on one scale, so that BM25 and cosine scores can be added."""
    result: Scores = (scores - scores.mean()) / (scores.std() or 1)
    return result
