"""Optional dependencies, imported when a feature first needs them."""

from importlib import import_module
from types import ModuleType

__all__ = ["require"]


def require(module: str, extra: str) -> ModuleType:
    """Import a module that one of toolwire's extras installs.

    Args:
        module: Its name, such as "httpx2".
        extra: The extra that has it, such as "openapi".

    Raises:
        ModuleNotFoundError: It is missing. The message says how to install the extra.
    """
    try:
        return import_module(module)
    except ImportError as error:
        message = (
            f"this feature needs {module}, from toolwire[{extra}]; in the clone, run: "
            f'pip install ".[{extra}]"'
        )
        raise ModuleNotFoundError(message, name=module) from error
