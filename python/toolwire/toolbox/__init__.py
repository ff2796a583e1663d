"""A back end as validated tools: Python callables, OpenAPI documents and FastAPI apps."""

from toolwire._errors import ToolError
from toolwire._results import Media
from toolwire.toolbox._create import create_llm_tools
from toolwire.toolbox._host import Host, Injected, injected_in
from toolwire.toolbox._modules import Module, omit, pick
from toolwire.toolbox._operation import operation
from toolwire.toolbox._reply import Reply
from toolwire.toolbox._router import Router
from toolwire.toolbox._sources.fastapi.app import app_module
from toolwire.toolbox._sources.openapi.rpc import rpc_module
from toolwire.toolbox._standalone import create_tool
from toolwire.toolbox._tool import Tool, ToolCall
from toolwire.toolbox._toolbox import Toolbox

__all__ = [
    "Host",
    "Injected",
    "Media",
    "Module",
    "Reply",
    "Router",
    "Tool",
    "ToolCall",
    "ToolError",
    "Toolbox",
    "app_module",
    "create_llm_tools",
    "create_tool",
    "injected_in",
    "omit",
    "operation",
    "pick",
    "rpc_module",
]
