def read(tools, text, format, **options):
    """The turn in `text`, which must be the same when it comes a byte at a time."""
    turn, stream = tools.read_text(text, format, **options), tools.stream_text(format, **options)
    shown = stream.calls
    for byte in text.encode():
        stream.feed(bytes([byte]))
    assert stream.finish() == turn, text
    assert [call.name for call in shown] == [call.name for call in turn.calls], text
    return turn


def valid_calls(turn):
    return [(call.name, call.arguments) for call in turn.calls if call.error is None]


def outcomes(turn):
    """For each call its arguments, or the code of its error."""
    return [call.error.issues[0].code if call.error else call.arguments for call in turn.calls]
