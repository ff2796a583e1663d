import pytest


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    """Examples write their files here, not into the checkout."""
    monkeypatch.chdir(tmp_path)
