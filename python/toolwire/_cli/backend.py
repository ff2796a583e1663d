"""The toolbox behind the SOURCE of `toolwire serve`."""

import sys
from collections.abc import AsyncIterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    nullcontext,
    redirect_stdout,
)
from pathlib import Path
from typing import Any

from toolwire._cli.inputs import (
    STDIN,
    BadInput,
    import_object,
    module_hint,
    names_an_object,
    parse_json,
    read_bytes,
)
from toolwire._cli.terminal import show
from toolwire._extras import require
from toolwire.toolbox import Toolbox, app_module, create_llm_tools
from toolwire.toolbox._modules import Module
from toolwire.toolbox._sources.openapi.document import Document
from toolwire.toolbox._sources.openapi.rpc import module_of


def load_backend(
    source: str,
    base_url: str | None,
    headers: dict[str, str],
    root: str | None = None,
    include_undescribed: bool = False,
) -> tuple[Toolbox, AbstractAsyncContextManager[Any]]:
    """The toolbox, and what to hold open while it is served."""
    if not names_an_object(source):
        module = _rpc_module(source, base_url, root, include_undescribed)
    elif root is not None:
        raise BadInput(source, "only an OpenAPI document takes --root")
    elif isinstance(target := import_object(source), Toolbox):
        if base_url or headers:
            raise BadInput(
                source, "a toolbox has its own settings, and takes neither --base-url nor --header"
            )
        if include_undescribed:
            raise BadInput(
                source, "a toolbox has its tools already, and takes no --include-undescribed"
            )
        return target, nullcontext()
    elif isinstance(target, type):
        raise BadInput(
            source, f"expected a toolbox or a FastAPI app, got the class {target.__name__}"
        )
    elif not callable(getattr(target, "openapi", None)):
        raise BadInput(source, f"expected a toolbox or a FastAPI app, got {type(target).__name__}")
    elif base_url:
        raise BadInput(source, "an app is called in process, and takes no --base-url")
    else:
        module = _app_module(source, target, include_undescribed)

    toolbox = create_llm_tools({"api": (module, {"init": {"headers": headers}})})
    show((f"skipped {name}: {reason}" for name, reason in toolbox.skipped.items()), err=True)
    if not toolbox.tools:
        if toolbox.skipped:
            raise BadInput(source, "no operation can be a tool, for the reasons above")
        if include_undescribed or not module:
            raise BadInput(
                source, "no operation can be a tool; there is none, or each has x-tool-disable"
            )
        raise BadInput(
            source, "no operation can be a tool; each needs a summary, or --include-undescribed"
        )
    return toolbox, module


@asynccontextmanager
async def aside(source: str, lifespan: AbstractAsyncContextManager[Any]) -> AsyncIterator[None]:
    """Holds `lifespan` open.

    What it prints goes to standard error, as standard output carries the protocol.
    """
    stack = AsyncExitStack()
    try:
        with redirect_stdout(sys.stderr):
            await stack.enter_async_context(lifespan)
    except Exception as error:
        raise BadInput(source, f"it failed to start: {type(error).__name__}: {error}") from None
    try:
        yield
    finally:
        with redirect_stdout(sys.stderr):
            await stack.aclose()


def _app_module(source: str, app: Any, include_undescribed: bool) -> Module:
    try:
        with redirect_stdout(sys.stderr):  # The app's own `openapi()` runs here.
            return app_module(app, include_undescribed=include_undescribed)
    except (Exception, SystemExit) as error:
        raise BadInput(source, f"cannot read its routes: {type(error).__name__}: {error}") from None


def _rpc_module(
    source: str, base_url: str | None, root: str | None, include_undescribed: bool
) -> Module:
    try:
        document = Document(_piped_document() if source == STDIN else source, root)
        if not base_url and document.server_of() is None:
            raise BadInput(source, "the document names no absolute server URL; pass --base-url")
        return module_of(document, base_url, include_undescribed=include_undescribed)
    except OSError as error:
        raise BadInput(source, f"{error.strerror}{module_hint(source)}") from None
    except ValueError as error:
        raise BadInput(source, str(error).removeprefix(f"{Path(source)} is ")) from None


def _piped_document() -> dict[str, Any]:
    """A pipe has no file name to tell JSON from YAML."""
    content = read_bytes(STDIN)
    try:
        document = parse_json(content)
    except ValueError:
        require("yaml", "openapi")
        from toolwire.toolbox._sources.openapi import yaml12

        document = yaml12.load(content)
    return document if isinstance(document, dict) else {}
