import typing

from toolwire import TextFormat

NAMES = typing.get_args(TextFormat)
# The formats that can be written: each version, and each family that has only one.
VERSIONS = [name for name in NAMES if not any(other.startswith(f"{name}:") for other in NAMES)]


def read(tools, text, format, finish_reason=None, **options):
    """The turn in `text`, which must be the same when it comes a byte at a time."""
    turn = tools.read_text(text, format, finish_reason=finish_reason, **options)
    stream = tools.stream_text(format, **options)
    shown = stream.calls
    sent = text.encode()
    for byte in sent:
        stream.feed(bytes([byte]))
    streamed = stream.finish(finish_reason)
    assert streamed == turn, text
    assert [call.name for call in shown] == [call.name for call in turn.calls], text
    spans = [sent[slice(*call.span)].decode() for call in streamed.calls]
    assert spans == [text[slice(*call.span)] for call in turn.calls], text
    return turn


def valid_calls(turn):
    return [(call.name, call.arguments) for call in turn.calls if call.error is None]


def outcomes(turn):
    """For each call its arguments, or the code of its error."""
    return [call.error.issues[0].code if call.error else call.arguments for call in turn.calls]
