import pytest

from tests.loopback import serve


@pytest.fixture
def server():
    """A loopback server that answers every request with `{"ok": true}`."""
    with serve(lambda request: {"ok": True}) as running:
        yield running
