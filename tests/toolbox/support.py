"""Small builders that the toolbox tests share."""

import email
import email.policy
import inspect
import json
from functools import partial

from toolwire import create_llm_tools, operation, rpc_module

STRING = {"type": "string"}
STRINGS = {"type": "array", "items": STRING}


def tool_of(function, **options):
    """The tool of one undecorated function."""
    return create_llm_tools({"M": {"f": operation(summary="Test")(function)}}, **options)["M_f"]


def document(path="/things", method="get", version="3.1.0", root=None, **node):
    """A document whose one operation is `op`."""
    key = "swagger" if version == "2.0" else "openapi"
    paths = {path: {method: {"operationId": "op", "summary": "Test", **node}}}
    return {key: version, "info": {"title": "Test", "version": "1"}, "paths": paths, **(root or {})}


def parameter(name, location, schema=STRING, **extra):
    return {"name": name, "in": location, "schema": schema, **extra}


def body(schema, media_type="application/json", **media):
    return {"required": True, "content": {media_type: {"schema": schema, **media}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def linked_document(operations, links=8):
    """Each operation has a schema of its own, from which every other one is reached."""
    schemas, paths = {}, {}
    for number in range(operations):
        fields = {
            f"field{at}": STRING | {"description": f"Field {at} of record {number}."}
            for at in range(8)
        }
        linked = {f"link{at}": ref(f"Record{(number + 3**at) % operations}") for at in range(links)}
        schemas[f"Record{number}"] = {"type": "object", "properties": fields | linked}
        node = {
            "summary": "Save",
            "parameters": [parameter("id", "path")],
            "requestBody": body(ref(f"Record{number}")),
        }
        paths[f"/records{number}/{{id}}"] = {"put": {"operationId": f"save{number}", **node}}
    return {"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}


def parts_of(request):
    """The name, file name, media type and content of each part of a multipart request."""
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part["Content-Type"],
            content,
        )
        for part in mime_parts(request)
        for content in [part.get_payload(decode=True)]
    ]


def mime_parts(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    return list(
        email.message_from_bytes(head + request.body, policy=email.policy.HTTP).iter_parts()
    )


def http_toolbox(source, base_url=None, init=None, **options):
    """Without `base_url` nothing can be sent, as the test documents name no server."""
    return create_llm_tools(
        {"Api": (rpc_module(source, base_url=base_url, **options), {"init": init})}
    )


def http_tool(*args, **options):
    toolbox = http_toolbox(*args, **options)
    assert toolbox.skipped == {}
    return toolbox["Api_op"]


def chat_response(*calls):
    """An OpenAI chat completion that makes the calls `(name, arguments)`."""
    tool_calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": arguments},
        }
        for number, (name, arguments) in enumerate(calls)
    ]
    return {"choices": [{"message": {"role": "assistant", "tool_calls": tool_calls}}]}


def routing_toolbox(records, router):
    """Each record (`name`, `description`, `schema`) as a tool.

    Its schema is the body of an operation.
    """
    paths = {
        f"/{number}": {
            "post": {
                "operationId": each["name"],
                "summary": each["description"],
                "requestBody": body(each["schema"]),
            }
        }
        for number, each in enumerate(records)
    }
    return create_llm_tools({"": rpc_module({"openapi": "3.1.0", "paths": paths})}, router=router)


def toolbox_of(**given):
    """A toolbox with a tool `M_{name}` of each function.

    The options of `create_llm_tools` go to it.
    """
    options = {
        name: given.pop(name)
        for name in list(given)
        if name in inspect.signature(create_llm_tools).parameters
    }
    # A partial takes the mark, so that a function which several tests share stays unmarked.
    return create_llm_tools(
        {"M": {name: operation("Test")(partial(each)) for name, each in given.items()}}, **options
    )


async def answers(toolbox, *calls, **options):
    """What the model reads for each call `(name, arguments)` of one turn."""
    response = chat_response(*((name, json.dumps(arguments)) for name, arguments in calls))
    return [message["content"] for message in await toolbox.dispatch("openai", response, **options)]
