"""Tool definitions for every LLM provider, and validation of their calls at a parser's speed."""

from typing import TYPE_CHECKING

from toolwire._contracts import assert_dto, lenient_parse
from toolwire._errors import (
    ProviderError,
    SchemaError,
    ToolError,
    ToolSpecRefusalError,
    ValidationError,
)
from toolwire._native import (
    Call,
    Issue,
    ParseResult,
    PartialCall,
    Relay,
    Stream,
    TextStream,
    Turn,
    TurnStream,
)
from toolwire._native import __version__ as __version__
from toolwire._request import Request
from toolwire._spec import (
    Fallback,
    Note,
    Provider,
    ToolSpec,
    output_for,
    tool_for,
    tool_from_schema,
)
from toolwire._tags import CreateDTO, HasDefault, PrimaryKey, Sensitive, Serial, ToolMeta, UpdateDTO
from toolwire._text import Grammar, TextFormat
from toolwire._tools import ToolSpecs
from toolwire._tools_for import tools_for
from toolwire._turns import Usage
from toolwire._validator import Validator, schema_of

__all__ = [
    "Call",
    "CreateDTO",
    "Fallback",
    "Grammar",
    "HasDefault",
    "Issue",
    "Media",
    "Module",
    "Note",
    "ParseResult",
    "PartialCall",
    "PrimaryKey",
    "Provider",
    "ProviderError",
    "Relay",
    "Request",
    "Router",
    "SchemaError",
    "Sensitive",
    "Serial",
    "Stream",
    "TextFormat",
    "TextStream",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolMeta",
    "ToolSpec",
    "ToolSpecRefusalError",
    "ToolSpecs",
    "Toolbox",
    "Turn",
    "TurnStream",
    "UpdateDTO",
    "Usage",
    "ValidationError",
    "Validator",
    "app_module",
    "assert_dto",
    "create_llm_tools",
    "lenient_parse",
    "omit",
    "operation",
    "output_for",
    "pick",
    "rpc_module",
    "schema_of",
    "tool_for",
    "tool_from_schema",
    "tools_for",
]

if TYPE_CHECKING:
    from toolwire.toolbox import (
        Media,
        Module,
        Router,
        Tool,
        Toolbox,
        ToolCall,
        app_module,
        create_llm_tools,
        omit,
        operation,
        pick,
        rpc_module,
    )
else:

    def __getattr__(name):
        # The toolbox imports asyncio, which is slow, so it loads on first use.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from toolwire import toolbox

        return getattr(toolbox, name)

    def __dir__():
        return sorted({*globals(), *__all__})
