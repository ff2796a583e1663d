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

from toolwire import Module, Toolbox, app_module, create_llm_tools, rpc_module
from toolwire._cli.inputs import (
    STDIN,
    BadInput,
    import_object,
    module_hint,
    names_an_object,
    read_bytes,
)
from toolwire._cli.terminal import show


def load_backend(
    source: str,
    base_url: str | None,
    headers: dict[str, str],
    root: str | None = None,
    include_undescribed: bool = False,
) -> tuple[Toolbox, AbstractAsyncContextManager[object]]:
    """The toolbox, and what to hold open while it is served."""
    if not names_an_object(source):
        module = _rpc_module(source, base_url, root, include_undescribed)
        return _toolbox_of(source, module, headers, include_undescribed), module

    if root is not None:
        raise BadInput(source, "only an OpenAPI document takes --root")
    target = import_object(source)
    if not isinstance(target, Toolbox):
        module = _app_module(source, target, base_url, include_undescribed)
        return _toolbox_of(source, module, headers, include_undescribed), module

    if base_url or headers:
        cause = "a toolbox has its own settings, and takes neither --base-url nor --header"
        raise BadInput(source, cause)
    if include_undescribed:
        cause = "a toolbox has its tools already, and takes no --include-undescribed"
        raise BadInput(source, cause)
    return target, nullcontext()


def _toolbox_of(
    source: str, module: Module, headers: dict[str, str], include_undescribed: bool
) -> Toolbox:
    """Lists the operations that are skipped, and refuses a module that gives no tool."""
    toolbox = create_llm_tools({"api": (module, {"init": {"headers": headers}})})
    skipped = [f"skipped {name}: {reason}" for name, reason in toolbox.skipped.items()]
    show(skipped, err=True)
    if toolbox.tools:
        return toolbox

    if skipped:
        cause = "no operation can be a tool, for the reasons above"
    elif include_undescribed or not module:
        cause = "no operation can be a tool; there is none, or each has x-tool-disable"
    else:
        cause = "no operation can be a tool; each needs a summary, or --include-undescribed"
    raise BadInput(source, cause)


@asynccontextmanager
async def running(
    source: str, lifespan: AbstractAsyncContextManager[object]
) -> AsyncIterator[None]:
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


def _app_module(source: str, app: Any, base_url: str | None, include_undescribed: bool) -> Module:
    expected = "expected a toolbox or a FastAPI app"
    if isinstance(app, type):
        raise BadInput(source, f"{expected}, got the class {app.__name__}")
    if not callable(getattr(app, "openapi", None)):
        raise BadInput(source, f"{expected}, got {type(app).__name__}")
    if base_url:
        raise BadInput(source, "an app is called in process, and takes no --base-url")
    try:
        with redirect_stdout(sys.stderr):  # The app's own `openapi()` runs here.
            return app_module(app, include_undescribed=include_undescribed)
    except (Exception, SystemExit) as error:
        raise BadInput(source, f"cannot read its routes: {type(error).__name__}: {error}") from None


def _rpc_module(
    source: str, base_url: str | None, root: str | None, include_undescribed: bool
) -> Module:
    """`rpc_module`, but a document without a server fails now and not at the first call."""
    document = read_bytes(STDIN) if source == STDIN else source
    try:
        module = rpc_module(document, base_url, root=root, include_undescribed=include_undescribed)
        lacks_server = not base_url and not any(module[name].server for name in module)
    except OSError as error:
        raise BadInput(source, f"{error.strerror}{module_hint(source)}") from None
    except ValueError as error:
        raise BadInput(source, str(error).removeprefix(f"{Path(source)} is ")) from None
    if module and lacks_server:
        raise BadInput(source, "the document names no absolute server URL; pass --base-url")
    return module
