"""Which callables become tools, and under what name and description."""

import re
import subprocess
import sys
import types

import pytest

from toolwire import SchemaError, ToolMeta, create_llm_tools, omit, operation, pick


class Users:
    @operation(summary="Get user", description="By ID.")
    def get_user(self, id: int, meta: ToolMeta) -> dict:
        return {"id": id}

    @operation
    async def delete_user(self, id: int) -> None:
        """Delete a user.

        Args:
            id: Whom to delete.
        """

    @operation(summary="Ignored", tool_description="For the model")
    @staticmethod
    def count() -> int:
        return 3

    @classmethod
    @operation(summary="Kind")
    def kind(cls) -> str:
        return cls.__name__

    @operation(summary="Off", tool_disable=True)
    def disabled(self): ...

    @operation()
    def undescribed(self): ...

    def undecorated(self):
        """Has a docstring, but was not offered."""

    @property
    def connection(self):
        raise AssertionError("a property was run")


def names(module):
    return [tool.name for tool in create_llm_tools({"U": module}).tools]


@pytest.mark.parametrize("module", [Users(), Users])
def test_described_operations_become_tools_in_order(module):
    toolbox = create_llm_tools(modules={"U": module})
    assert [(tool.type, tool.name, tool.description) for tool in toolbox.tools] == [
        ("function", "U_get_user", "Get user\nBy ID."),
        ("function", "U_delete_user", "Delete a user."),
        ("function", "U_count", "For the model"),
        ("function", "U_kind", "Kind"),
    ]
    assert toolbox["U_get_user"].execute_sync({"id": 1}) == {"id": 1}
    assert (toolbox["U_count"].execute_sync(), toolbox["U_kind"].execute_sync({})) == (3, "Users")
    assert toolbox.skipped == {}


def test_parameters_are_the_callables_own_without_meta():
    toolbox = create_llm_tools({"U": Users()})
    assert list(toolbox["U_get_user"].parameters["properties"]) == ["id"]
    assert (
        toolbox["U_delete_user"].parameters["properties"]["id"]["description"] == "Whom to delete."
    )


def test_python_modules_and_mappings():
    module = types.ModuleType("backend")
    module.count, module.limit = Users.count, 5
    assert names(module) == ["U_count"]
    assert names({"total": Users.count, "plain": Users().undecorated}) == ["U_total"]


def test_a_bound_method_is_marked_for_its_own_use_only():
    assert names({"extra": operation(Users().undecorated)}) == ["U_extra"]
    assert "U_undecorated" not in names(Users())


def test_a_class_that_needs_arguments_asks_for_an_instance():
    class Orders:
        def __init__(self, database): ...

        @operation(summary="List")
        def list(self): ...

    with pytest.raises(TypeError, match=r"Orders .* pass an instance"):
        names(Orders)


def test_pick_and_omit():
    assert names(pick(Users(), ["count", "get_user"])) == ["U_get_user", "U_count"]
    assert names(omit(omit(Users(), ["delete_user"]), ["kind", "undecorated"])) == [
        "U_get_user",
        "U_count",
    ]


@pytest.mark.parametrize("select", [pick, omit])
def test_a_misspelt_selection_is_an_error(select):
    with pytest.raises(ValueError, match="no handler 'delete_usr'; did you mean 'delete_user'"):
        select(Users(), ["delete_usr"])


def test_names_are_portable_distinct_and_independent_of_order():
    handlers = ["a_b", "a.b", "a/b", "größe", "名前", "住所", "x" * 80 + "1", "x" * 80 + "2"]
    modules = {"3d": {name: operation(summary=name)(lambda: None) for name in handlers}}
    modules |= {
        "m": {"n_o": operation(summary="1")(lambda: None)},
        "m_n": {"o": operation(summary="2")(lambda: None)},
    }
    modules["ok"] = {
        name: operation(summary=f"ok {name}")(lambda: None) for name in ("a.b", "a_b", "c.d")
    }
    backwards = {name: dict(reversed(module.items())) for name, module in reversed(modules.items())}

    named = {tool.description: tool.name for tool in create_llm_tools(modules).tools}
    assert named == {tool.description: tool.name for tool in create_llm_tools(backwards).tools}
    assert len(set(named.values())) == 13
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in named.values())
    assert (named["ok a_b"], named["ok c.d"]) == ("ok_a_b", "ok_c_d")


def test_a_bad_signature_is_raised_with_its_tool():
    @operation(summary="Bad")
    def bad(value: complex): ...

    with pytest.raises(SchemaError, match="in the tool U_bad"):
        names({"bad": bad})


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("openapi.yaml", "not a str"),
        ([Users.count], "not a list"),
        ((Users(), {"headers": {}}), '"init"'),
    ],
)
def test_what_is_no_module_is_refused(module, message):
    with pytest.raises(TypeError, match=message):
        names(module)


OPTIONAL = ["httpx2", "yaml", "fastapi", "mcp", "bm25s", "numpy", "pydantic"]


def run_python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=120
    ).stdout


def test_importing_the_toolbox_loads_no_optional_dependency():
    assert (
        run_python(f"import sys, toolwire.toolbox; print(sys.modules.keys() & {OPTIONAL})")
        == "set()\n"
    )


def test_a_missing_extra_gives_its_install_command():
    output = run_python(f"""
import sys
sys.modules.update(dict.fromkeys({OPTIONAL}))
from toolwire import Router, app_module, rpc_module
for use in ["rpc_module({{}})", "app_module(0)", "Router()", "import toolwire.integrations.mcp"]:
    try:
        exec(use)
    except ImportError as error:
        print(error)
""")
    assert re.findall(r'pip install "\.\[(\w+)\]"', output) == [
        "openapi",
        "fastapi",
        "router",
        "mcp",
    ]
