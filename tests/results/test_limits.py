"""A result is bounded, and is written whole or not at all."""

import functools
import itertools
from collections import deque
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
import pytest

from tests.results.test_annotations import Secret, model
from toolwire import Media
from toolwire._results import Writer

TEXT = "x" * 2**22
MANY = 70


@pytest.mark.parametrize(
    ("make", "annotation"),
    [
        (lambda: [TEXT] * MANY, Any),
        (lambda: dict.fromkeys(range(MANY), TEXT), Any),
        (lambda: [{TEXT: 1}] * MANY, Any),
        (lambda: [Media(TEXT.encode(), "text/plain")] * MANY, Any),
        (lambda: {"texts": [TEXT] * MANY}, model(texts=list[str])),
    ],
    ids=["items", "values", "keys", "media", "model"],
)
def test_text_and_media_count_towards_the_length(make, annotation):
    with pytest.raises(ValueError, match="longer than 256 MiB"):
        Writer(annotation).write(make())


@pytest.mark.parametrize(
    ("value", "annotation", "cause"),
    [
        ([[0] * 10**6] * 10**6, list[list[Secret]], "16 million values"),
        ({"rows": [[0] * 10**6] * 10**6}, model(rows=list[list[int]]), "16 million values"),
        (np.broadcast_to(0, (10**6, 10**6)), Any, "16 million values"),
        ({"rows": itertools.count()}, model(rows=list[int]), "a million items"),
    ],
    ids=["hidden", "validated", "array", "iterator"],
)
def test_shared_references_and_iterators_are_bounded(value, annotation, cause):
    with pytest.raises(ValueError, match=cause):
        Writer(annotation).write(value)


def test_a_cycle_is_refused_before_pydantic_reads_it():
    tree = model(children=list["Made"])  # noqa: F821
    cycle = {"children": []}
    cycle["children"].append(cycle)
    for use in (Writer(tree).write, Writer(tree).redact, Writer().redact):
        with pytest.raises(ValueError, match="contains itself"):
            use(cycle)


class Letter(Enum):
    A = "a"


@pytest.mark.parametrize(
    "keys", [(1, "1"), (True, "true"), (Letter.A, "a"), ("a\udce9", "a\udce8"), ("a\udce9", "a?")]
)
def test_two_keys_that_are_written_alike_are_an_error(keys):
    data = dict.fromkeys(keys, 0)
    with pytest.raises(ValueError, match="two keys"):
        Writer().write(data)
    with pytest.raises(ValueError, match=r"two keys|surrogate"):
        Writer().write(model(data=Any)(data=data))


@dataclass
class Meddler:
    """Changes its container when it is read."""

    value: int

    def __getattribute__(self, name):
        if name == "value":
            self.change()
        return super().__getattribute__(name)


@pytest.mark.parametrize("kind", [list, type("Listed", (list,), {})])
def test_a_list_that_changes_is_written_as_it_was(kind):
    items = kind([Meddler(0), 1, 2])
    items[0].change = functools.partial(items.pop, 0)
    assert Writer().write(items).data == [{"value": 0}, 1, 2]


def test_a_dict_that_changes_is_written_as_it_was():
    data = {"a": Meddler(0), "b": 1}
    data["a"].change = lambda: (data.clear(), data.update(c=2, d=3, a=4))
    assert Writer().write(data).data == {"a": {"value": 0}, "b": 1}


def test_any_other_container_that_changes_is_an_error():
    items = deque([Meddler(0), 1])
    items[0].change = items.pop
    with pytest.raises(RuntimeError, match="mutated"):
        Writer().write(items)
