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

_SYNC = {"callbacks": CallbackManager, "run_manager": CallbackManagerForToolRun}
_ASYNC = {"callbacks": AsyncCallbackManager, "run_manager": AsyncCallbackManagerForToolRun}


def with_typed_callbacks(function: object) -> object:
    """Gives a bare `callbacks=None` or `run_manager=None` the type that marks it as LangChain's.

    LangChain goes by the name alone. With another type or default, such a parameter is an ordinary
    one.
    """
    if not inspect.isroutine(function):
        return function
    try:
        signature = inspect.signature(function)
    except (ValueError, NameError):  # Making the tool says what is wrong with it.
        return function
    is_async = inspect.iscoroutinefunction(function)
    managers = _ASYNC if is_async else _SYNC
    typed = {}
    for name, parameter in signature.parameters.items():
        is_bare = parameter.annotation is parameter.empty and parameter.default is None
        if is_bare and name in managers:
            typed[name] = parameter.replace(annotation=managers[name])
    if not typed:
        return function

    def call(*positional: Any, **keywords: Any) -> Any:
        return function(*positional, **keywords)

    async def call_async(*positional: Any, **keywords: Any) -> Any:
        return await function(*positional, **keywords)

    wrapper: Any = functools.update_wrapper(call_async if is_async else call, function)
    parameters = {**signature.parameters, **typed}
    wrapper.__signature__ = signature.replace(parameters=list(parameters.values()))
    return wrapper


def is_manager(mark: object) -> bool:
    return isinstance(mark, type) and issubclass(mark, BaseCallbackManager | BaseRunManager)


def manager_for(mark: type, run: Any) -> BaseRunManager | BaseCallbackManager:
    """The manager of this run or of its children, as sync or async as the type `mark` says."""
    if issubclass(mark, CallbackManager | RunManager):
        run = CallbackManagerForToolRun(**vars(run))
    elif issubclass(mark, AsyncCallbackManager | AsyncRunManager):
        run = AsyncCallbackManagerForToolRun(**vars(run))
    manager: BaseRunManager | BaseCallbackManager = run
    if not issubclass(mark, BaseRunManager):
        manager = run.get_child()
    return manager
