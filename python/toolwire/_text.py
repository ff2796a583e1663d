"""The names of the text formats, and the grammar of a turn in one."""

from collections.abc import Iterable, Mapping
from typing import Literal

from toolwire import _native
from toolwire._spec import Note

TextFormat = Literal[
    "hermes",
    "qwen-xml",
    "qwen-xml:qwen3",
    "qwen-xml:seed-oss",
    "mimo",
    "glm",
    "glm:4.5",
    "glm:4.7",
    "minimax",
    "minimax:m2",
    "minimax:m3",
    "deepseek",
    "deepseek:v3",
    "deepseek:v3.1",
    "deepseek:v3.2",
    "deepseek:v4",
    "deepseek:v4.1",
    "kimi",
    "kimi:k2",
    "kimi:k3",
    "harmony",
    "gemma",
    "gemma:4",
    "gemma:function",
    "mistral",
    "mistral:nemo",
    "mistral:small-3.2",
    "mistral:ministral-3",
    "llama-json",
    "pythonic",
    "pythonic:llama",
    "pythonic:lfm",
    "hunyuan",
    "hunyuan:hy3",
    "hunyuan:hy4",
    "muse",
    "inkling",
    "cohere",
    "cohere:cmd4",
    "cohere:cmd5",
]
"""How a family of open-weight models, or one version of it, writes tool calls in its text.

A family's name reads all its versions. Writing needs the version, where there are several.
"""

SpecialTokens = Iterable[str] | Mapping[str, int]


class Grammar(str):
    """A Lark grammar for llguidance and xgrammar, as `tools.grammar` gives it.

    Attributes:
        notes: Each rule that the grammar does not enforce, so that a call may still break it. A
            path starts with the name of the tool.
    """

    __module__ = "toolwire"
    notes: list[Note]


def make_grammar(
    table: _native.Table,
    format: str,
    choice: str,
    parallel: bool,
    in_reasoning: bool,
    special_tokens: SpecialTokens,
) -> Grammar:
    """Does the work of `tools.grammar`, which describes the parameters."""
    if isinstance(special_tokens, str):
        raise TypeError("special_tokens is a list of tokens or a mapping of them to ids, not a str")
    tokens: list[tuple[str, int | None]]
    if isinstance(special_tokens, Mapping):
        tokens = list(special_tokens.items())
    else:
        tokens = [(spelling, None) for spelling in special_tokens]
    lark, notes = table.grammar(format, choice, parallel, in_reasoning, tokens)
    grammar = Grammar(lark)
    grammar.notes = [Note(*note) for note in notes]
    return grammar
