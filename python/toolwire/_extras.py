"""Optional dependencies, imported when a feature first needs them."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Imports `module`, or raises an `ImportError` that says how to install `extra`."""
    try:
        return import_module(module)
    except ImportError as error:
        message = (
            f"this feature needs {module}, from toolwire[{extra}]; in the clone, run: "
            f'pip install ".[{extra}]"'
        )
        raise ModuleNotFoundError(message, name=module) from error
