import pytest

from tests.loopback import serve
from tests.toolbox.ways import ask as ask


@pytest.fixture
def server():
    """A loopback server that answers every request with `{"ok": true}`."""
    with serve(lambda request: {"ok": True}) as running:
        yield running
