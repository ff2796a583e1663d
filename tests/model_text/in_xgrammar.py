"""Compiles the grammars on stdin in xgrammar, and tries their texts.

It runs in a process of its own, because it stands in for torch where that is not installed.
xgrammar imports torch, but matching does not use it.
"""

import json
import sys
from importlib.util import find_spec
from unittest.mock import MagicMock


def import_xgrammar():
    if find_spec("torch") is None:
        # It must not find the stand-in.
        import tvm_ffi  # noqa: F401

        sys.modules.update(torch=MagicMock(), transformers=MagicMock())
    import xgrammar

    return xgrammar


def main():
    xgrammar = import_xgrammar()
    vocabulary = [bytes([byte]) for byte in range(256)] + [b"<eos>"]
    tokenizer = xgrammar.TokenizerInfo(vocabulary, stop_token_ids=[256])
    compiler = xgrammar.GrammarCompiler(tokenizer, max_threads=1)
    cases = json.load(sys.stdin)
    for lark, texts in cases:
        grammar = xgrammar.Grammar.from_lark(lark)
        compiled = compiler.compile_grammar(grammar) if texts else None
        for text, is_valid in texts.items():
            matcher = xgrammar.GrammarMatcher(compiled)
            assert all(map(matcher.accept_token, [*text.encode(), 256])) == is_valid, text
    print(len(cases))


if __name__ == "__main__":
    main()
