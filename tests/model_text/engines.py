"""llguidance with one token for each byte, and random walks through its masks."""

import llguidance

END = 256


class Bytes:
    """A tokenizer whose only longer tokens are special."""

    eos_token_id = END
    bos_token_id = None

    def __init__(self, special=()):
        spellings = [b"\xff" + token.encode() for token in special]
        self.tokens = [bytes([byte]) for byte in range(256)] + [b"<eos>", *spellings]
        self.special_token_ids = list(range(END, len(self.tokens)))

    def __call__(self, text):
        return list(text if isinstance(text, bytes) else text.encode())


def tokenizer_with(special=()):
    return llguidance.LLTokenizer(llguidance.TokenizerWrapper(Bytes(special)))


TOKENIZER = tokenizer_with()


def compiled(grammar, tokenizer=TOKENIZER):
    source = llguidance.LLMatcher.grammar_from_lark(grammar)
    matcher = llguidance.LLMatcher(tokenizer, source, log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return matcher


def accepts(matcher, text):
    tokens = list(text.encode()) if isinstance(text, str) else text
    matcher = matcher.deep_copy()
    return matcher.try_consume_tokens(tokens) == len(tokens) and matcher.is_accepting()


def walk(matcher, rng, fragments, steps=150):
    """A random text that the grammar accepts, or None if it has not ended after `steps`.

    Each step takes as much of a fragment as the grammar allows, or else any byte of the mask. A
    model would hardly spell a marker by chance, so the fragments hold those.
    """
    matcher = matcher.deep_copy()
    text = bytearray()
    for _ in range(steps):
        if matcher.is_accepting() and (matcher.is_stopped() or rng.random() < 0.3):
            return text.decode()
        tokens = list(matcher.compute_ff_bytes())
        if not tokens and rng.random() < 0.8:
            tokens = list(rng.choice(fragments).encode())
        allowed = matcher.validate_tokens(tokens) if tokens else 0
        if allowed:
            tokens = tokens[:allowed]
        else:
            mask = matcher.compute_logit_bias()
            tokens = [rng.choice([byte for byte in range(256) if mask[byte]] or [END])]
        if tokens == [END]:
            return text.decode()
        assert matcher.consume_tokens(tokens), matcher.get_error()
        text += bytes(tokens)
    return None
