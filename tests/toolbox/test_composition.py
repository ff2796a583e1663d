"""The options of `@operation`, filtered and nested toolboxes, and what is said of a tool that is
left out.
"""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

import pytest
from fastapi import Depends
from mcp_types import ToolAnnotations

from tests.toolbox.support import answers, body, chat_response, document, toolbox_of
from toolwire import (
    Media,
    Router,
    SchemaError,
    ToolError,
    ToolMeta,
    create_llm_tools,
    omit,
    operation,
    rpc_module,
    tool_for,
    tools_for,
)
from toolwire.toolbox import Host


@dataclass
class Booking:
    """Book a room."""

    day: date


def test_a_chosen_name_is_the_whole_name_and_others_keep_clear_of_it():
    toolbox = create_llm_tools(
        {"M": {"f": operation("Test")(lambda: 1), "g": operation("Test", name="M_f")(lambda: 2)}}
    )
    assert toolbox["M_f"].execute_sync() == 2
    assert len({tool.name for tool in toolbox}) == 2
    with pytest.raises(SchemaError, match="two tools are named 'same'"):
        create_llm_tools({key: {"f": operation("Test", name="same")(lambda: 1)} for key in "AB"})
    with pytest.raises(SchemaError, match="a tool's name"):
        operation(name="has space")


@pytest.mark.parametrize("given", [{"readOnlyHint": True}, ToolAnnotations(read_only_hint=True)])
def test_annotations(given):
    (tool,) = create_llm_tools({"M": {"f": operation("Test", annotations=given)(lambda: 1)}})
    assert tool.annotations == {"readOnlyHint": True}


def test_a_misspelt_or_mistyped_annotation_is_refused():
    with pytest.raises(ValueError, match="no annotation 'readonlyHint'"):
        operation(annotations={"readonlyHint": True})
    with pytest.raises(TypeError, match="destructiveHint is a bool"):
        operation(annotations={"destructiveHint": "false"})


async def test_with_parameters_the_handler_gets_the_dto():
    class Desk:
        @operation(parameters=Booking)
        def book(self, booking, meta: ToolMeta):
            return [booking.day.year, meta["user"]]

        @operation(
            "Count", parameters={"type": "object", "properties": {"to": {"type": "integer"}}}
        )
        async def count(self, arguments):
            return arguments

    toolbox = create_llm_tools({"D": Desk}, meta={"user": 7})
    assert toolbox["D_book"].description == "Book a room."
    texts = await answers(
        toolbox, ("D_book", {"day": "2027-03-01"}), ("D_count", {"to": 3}), ("D_count", {"to": "x"})
    )
    assert texts[:2] == ["[2027, 7]", '{"to": 3}']
    assert "integer" in texts[2]


@pytest.mark.parametrize(
    ("handler", "message"),
    [(lambda: None, "needs a parameter for the DTO"), (lambda dto, db: None, "db needs a default")],
)
def test_a_handler_that_cannot_take_the_dto_is_refused(handler, message):
    with pytest.raises(SchemaError, match=message):
        create_llm_tools({"M": {"f": operation(parameters=Booking)(handler)}})


def test_a_dependency_is_in_no_definition_and_cannot_run_without_its_app():
    def first(id: int, user: Annotated[str, Depends(str)]): ...
    def second(id: int, user: str = Depends(str)): ...

    for handler in (first, second):
        assert list(tool_for(handler, "json-schema").parameters["properties"]) == ["id"]
        with pytest.raises(SchemaError, match="only FastAPI can supply the parameter user"):
            toolbox_of(f=handler)


async def test_a_filtered_tool_is_unknown_everywhere():
    ran = []
    whole = toolbox_of(
        read_user=lambda: "read", wipe_user=lambda: ran.append(1), router=Router(k=1)
    )
    turn = whole.specs("openai").read(chat_response(("M_wipe_user", "{}"), ("M_wipe_usr", "{}")))
    some = whole.filter(lambda tool: "read" in tool.name)

    assert [spec.name for spec in some.specs("openai")] == ["M_read_user"]
    assert some.specs("openai")[0] is whole.specs("openai")[0]
    assert [spec.name for spec in some.specs("openai", "wipe a user")] == ["M_read_user"]
    assert ("M_wipe_user" in some, len(whole), some.filter(lambda tool: False).search("user")) == (
        False,
        2,
        [],
    )
    read, hidden, misspelt = await answers(
        some, ("M_read_user", {}), ("M_wipe_user", {}), ("M_wipe_usr", {})
    )
    from_turn = [message["content"] for message in await some.dispatch("openai", turn)]
    assert (read, ran) == ("read", [])
    assert all("Unknown tool" in text for text in (hidden, misspelt, *from_turn))
    assert "M_wipe_user" not in misspelt + from_turn[1]


async def test_a_toolbox_inside_another_keeps_its_own_guards():
    names = []

    async def guard(call, meta, proceed):
        names.append(call.name)
        if call.name == "M_wipe":
            raise ToolError("No.")
        return await proceed()

    def who(meta: ToolMeta):
        return [meta["inner"], meta["both"]]

    inner = toolbox_of(
        who=who, wipe=lambda: "wiped", middleware=[guard], meta={"inner": 1, "both": 1}
    )
    outer = create_llm_tools({"Team": inner}, middleware=[guard], meta={"both": 2})
    assert await answers(outer, ("Team_M_who", {}), ("Team_M_wipe", {})) == ["[1, 2]", "Error: No."]
    assert names == ["Team_M_who", "M_who", "Team_M_wipe", "M_wipe"]


def test_tools_as_a_modules_content():
    inner = toolbox_of(f=lambda: 1, g=lambda: 2)
    modules = {
        "": inner,
        "One": inner["M_f"],
        "List": inner.tools,
        "Map": {"h": inner["M_g"]},
        "O": omit(inner, ["M_f"]),
    }
    results = {tool.name: tool.execute_sync() for tool in create_llm_tools(modules)}
    assert results == {
        "M_f": 1,
        "M_g": 2,
        "One_M_f": 1,
        "List_M_f": 1,
        "List_M_g": 2,
        "Map_h": 2,
        "O_M_g": 2,
    }


@pytest.mark.parametrize(
    ("module", "reason"),
    [
        ({}, "it is empty"),
        ({"f": lambda: 1}, "none of its callables has @operation: f"),
        ({"f": operation("Test", tool_disable=True)(lambda: 1)}, "every handler is disabled"),
        ({"f": operation(lambda: 1)}, "none of its handlers has a description"),
        (
            rpc_module(document(requestBody=body({"$ref": "#/nowhere"}))),
            "see toolbox.skipped, which has M_op",
        ),
    ],
)
def test_a_module_that_gives_no_tool_is_warned_of(module, reason, caplog):
    assert len(create_llm_tools({"M": module})) == 0
    assert f"the module 'M' gives no tool: {reason}" in caplog.text


def test_a_marked_handler_without_a_description_is_warned_of(caplog):
    create_llm_tools({"M": {"bare": operation(lambda: 1), "fine": operation("Test")(lambda: 1)}})
    (message,) = caplog.messages
    assert "lack of a description: M_bare;" in message


def too_large_together():
    """Each definition compiles alone, so the operation's fault shows only when its whole schema is
    first needed.
    """
    patterns = [
        {f"field{m}": {"pattern": f"^{n}-{m}[a-z]+$"} for m in range(1500)} for n in range(4)
    ]
    schemas = {
        f"Part{n}": {"type": "object", "properties": each} for n, each in enumerate(patterns)
    }
    fields = {name: {"$ref": f"#/components/schemas/{name}"} for name in schemas}
    heavy = document(requestBody=body({"type": "object", "properties": fields}), method="post")
    heavy["paths"]["/things"]["get"] = {"operationId": "fine", "summary": "Test"}
    return heavy | {"components": {"schemas": schemas}}


async def test_a_schema_that_fails_when_first_needed_is_skipped(server, caplog):
    source = create_llm_tools({"Api": rpc_module(too_large_together(), server.url)})
    assert (len(source), source.skipped) == (2, {})
    for use in ("specs", "search", "dispatch"):
        whole = create_llm_tools({"": source}, on_error=lambda tool, error: None)
        toolbox = whole.filter(lambda tool: True)
        if use == "dispatch":
            texts = await answers(toolbox, ("Api_op", {"body": {}}), ("Api_fine", {}))
            assert texts == ["Error: The tool failed.", '{"ok": true}']
        else:
            found = toolbox.specs("openai") if use == "specs" else toolbox.search("test")
            assert [each.name for each in found] == ["Api_fine"]
        assert list(whole.skipped) == ["Api_op"]
    assert caplog.text.count("Api_op is left out") == 3


def test_reprs():
    toolbox = toolbox_of(f=lambda: "x" * 100, g=lambda a: a)
    assert repr(toolbox) == "<Toolbox of 2 tools, 0 skipped>"
    assert repr(omit(toolbox, ["M_g"])) == "<Module of 1: M_f>"
    assert repr(toolbox["M_f"].reply_sync()) == "<Reply 'xxxxxxxxxxxx...xxxxxxxxxxxxx'>"
    assert repr(toolbox["M_g"].reply_sync()) == "<Reply failed: 'a: this key is required'>"
    assert repr(Media(bytes(2000), "image/png")) == "<Media image/png, 2,000 bytes>"
    assert repr(Host()) == "<Host without a framework>"


def test_tags_are_for_filters_and_never_sent():
    handlers = {
        "pay": operation("Test", tags=["billing", "admin"])(lambda: 1),
        "ask": operation("Test", tags="billing")(lambda: 1),
        "hi": operation("Test")(lambda: 1),
    }
    http = rpc_module(document(tags=["admin", 7]))
    toolbox = create_llm_tools({"": create_llm_tools({"M": handlers, "Api": http})})
    assert [tool.tags for tool in toolbox] == [{"billing", "admin"}, {"billing"}, set(), {"admin"}]
    admin = toolbox.filter(lambda tool: "admin" in tool.tags)
    assert [tool.name for tool in admin] == ["M_pay", "Api_op"]
    assert "billing" not in str(toolbox.specs("mcp"))
    with pytest.raises(TypeError, match="a tag is a string"):
        operation(tags=[1])


def test_under_the_empty_module_name_a_handler_keeps_its_own():
    handlers = {name: operation("Test")(lambda: 1) for name in ("refund", "9 lives")}
    assert [tool.name for tool in create_llm_tools({"": handlers})] == ["refund", "_9_lives"]


def test_a_list_of_functions_is_a_toolbox():
    def double(number: int) -> int:
        """Double a number."""
        return 2 * number

    async def bare(text: str):
        return text

    class Desk:
        @operation("Test")
        def ring(self): ...

        def unmarked(self, times: int = 1): ...

    named = operation("Test", name="other")(lambda: 1)
    disabled = operation("Test", tool_disable=True)(lambda: 1)
    inner = toolbox_of(f=lambda: 1)
    toolbox = create_llm_tools([double, bare, named, disabled, Desk, Desk().unmarked, inner])
    assert [tool.name for tool in toolbox] == ["double", "bare", "other", "ring", "unmarked", "M_f"]
    assert toolbox["double"].description == "Double a number."
    assert toolbox["double"].execute_sync({"number": 2}) == 4
    assert toolbox["bare"].spec("openai") == tool_for(bare, "openai")
    assert create_llm_tools({"Outer": toolbox})["Outer_bare"].execute_sync({"text": "a"}) == "a"
    with pytest.raises(SchemaError, match="two tools are named 'double'"):
        create_llm_tools([double, double])
    with pytest.raises(TypeError, match="a list of functions"):
        create_llm_tools(double)


@pytest.mark.parametrize("provider", ["openai-strict", "anthropic", "gemini"])
def test_tools_for_takes_a_toolbox_and_its_tools(provider):
    def stock(counts: dict[str, int], meta: ToolMeta): ...

    toolbox = toolbox_of(f=stock, g=lambda: 1)
    for given in (toolbox, [toolbox], toolbox.tools):
        assert tools_for(given, provider) == toolbox.specs(provider)
    mixed = tools_for({"renamed": toolbox["M_f"], "Booking": Booking}, provider)
    assert mixed.spec("renamed").parameters == toolbox["M_f"].spec(provider).parameters
