"""The `callbacks` and `run_manager` parameters of a LangChain tool.

Imports the `langchain` extra.
"""

import functools
import inspect
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManager,
    AsyncCallbackManagerForToolRun,
    AsyncRunManager,
    BaseCallbackManager,
    BaseRunManager,
    CallbackManager,
    CallbackManagerForToolRun,
    RunManager,
)

from toolwire._records.functions import signature_of

_SYNC = {"callbacks": CallbackManager, "run_manager": CallbackManagerForToolRun}
_ASYNC = {"callbacks": AsyncCallbackManager, "run_manager": AsyncCallbackManagerForToolRun}


def with_typed_callbacks(function: Any) -> Any:
    """Gives a bare `callbacks=None` or `run_manager=None` its type, which marks it as LangChain's
    to supply.

    LangChain goes by the name alone. With another type or default, such a parameter is an ordinary
    one.
    """
    if not inspect.isroutine(function):
        return function
    signature, is_async = signature_of(function), inspect.iscoroutinefunction(function)
    typed = {
        name: each.replace(annotation=(_ASYNC if is_async else _SYNC)[name])
        for name, each in signature.parameters.items()
        if name in _SYNC and each.annotation is each.empty and each.default is None
    }
    if not typed:
        return function

    def call(*positional: Any, **keywords: Any) -> Any:
        return function(*positional, **keywords)

    async def call_async(*positional: Any, **keywords: Any) -> Any:
        return await function(*positional, **keywords)

    wrapper: Any = functools.update_wrapper(call_async if is_async else call, function)
    wrapper.__signature__ = signature.replace(
        parameters=[*{**signature.parameters, **typed}.values()]
    )
    return wrapper


def is_manager(mark: Any) -> bool:
    return isinstance(mark, type) and issubclass(mark, BaseCallbackManager | BaseRunManager)


def manager_for(mark: type, run: Any) -> Any:
    """The manager of this run, or that of its children, as sync or async as the parameter's type
    says.
    """
    if issubclass(mark, CallbackManager | RunManager):
        run = CallbackManagerForToolRun(**vars(run))
    elif issubclass(mark, AsyncCallbackManager | AsyncRunManager):
        run = AsyncCallbackManagerForToolRun(**vars(run))
    return run if issubclass(mark, BaseRunManager) else run.get_child()
