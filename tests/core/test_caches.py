"""A cache never changes an answer, keeps nothing alive, counts compiled size, and survives fork."""

import copy
import functools
import gc
import os
import pickle
import subprocess
import sys
import weakref
from dataclasses import dataclass, make_dataclass
from typing import Annotated, Protocol, TypedDict, runtime_checkable

import msgspec
import pydantic
import pytest
import sqlalchemy

from toolwire import CreateDTO, assert_dto, tool_for, tools_for
from toolwire._cache import Cache, cache_of, per_class
from toolwire._contracts import _for_contract


def spec_of(declaration):
    return tools_for({"tool": declaration}, "anthropic")[0]


def assert_follows(declaration, change):
    """`change` alters the definition, and `tools_for` notices."""
    before = spec_of(declaration)
    change()
    assert before != spec_of(declaration) == tool_for(declaration, "anthropic", "tool")


def local_declarations():
    @dataclass
    class Plain:
        n: int

    class Model(pydantic.BaseModel):
        n: int = pydantic.Field(examples=[1])
        link: pydantic.HttpUrl | None = None

    class Struct(msgspec.Struct):
        n: int

    class Keys(TypedDict):
        n: int

    def function(n: int): ...

    made = make_dataclass("Made", [("n", int)])
    return [Plain, Model, Struct, Keys, function, made]


@pytest.mark.parametrize("position", range(6))
def test_a_declaration_is_compiled_once_and_freed_with_its_last_user(position):
    declaration = local_declarations()[position]
    assert spec_of(declaration) is spec_of(declaration)
    assert_dto(declaration, {"n": 1})
    assert_dto(list[declaration] if isinstance(declaration, type) else list[int], [])
    alive = weakref.ref(declaration)
    del declaration
    gc.collect()
    assert alive() is None


def test_what_is_made_for_one_request_is_freed_with_it():
    class Session:
        def search(self, query: str): ...

        def __call__(self, query: str): ...

    def closure_over(session):
        def lookup(query: str):
            return session

        return lookup

    for make in (
        lambda session: session.search,
        lambda session: session,
        lambda session: functools.partial(Session.search, session),
        closure_over,
    ):
        session = Session()
        spec_of(make(session))
        assert assert_dto(make(session), {"query": "a"}) == {"query": "a"}
        alive = weakref.ref(session)
        del session
        gc.collect()
        assert alive() is None


def test_a_closure_or_a_partial_that_is_used_again_is_cached_and_still_freed():
    class Session: ...

    def tools_over(session):
        def lookup(query: str, limit: int = 1):
            return session

        return lookup, functools.partial(lookup, limit=2)

    session = Session()
    for tool in tools_over(session):
        spec_of(tool)
        assert spec_of(tool) is spec_of(tool) == tool_for(tool, "anthropic", "tool")
    alive = weakref.ref(session)
    del session, tool
    gc.collect()
    assert alive() is None


def test_an_edited_function_is_read_again():
    def search(query: str, limit: int = 5, *, exact: bool = False):
        """Search."""

    @functools.wraps(search)
    def wrapper(*args, **kwargs): ...

    spec_of(search)
    assert_follows(search, lambda: setattr(search, "__doc__", "Find."))
    assert_follows(search, lambda: setattr(search, "__defaults__", (9,)))
    assert_follows(search, lambda: search.__kwdefaults__.update(exact=True))
    assert_follows(search, lambda: search.__annotations__.update(query=int))
    assert_follows(wrapper, lambda: setattr(search, "__doc__", "Seek."))


def test_a_change_inside_a_nested_class_is_noticed():
    projects = ["a"]

    class Inner(pydantic.BaseModel):
        """One."""

        project: str = pydantic.Field(json_schema_extra={"enum": projects})

    def function(inner: list[Inner] | None): ...

    assert_follows(function, lambda: setattr(Inner, "__doc__", "Two."))
    assert_follows(function, lambda: projects.__setitem__(0, "b"))


def test_a_rebuilt_model_is_read_again():
    class Model(pydantic.BaseModel):
        n: int

    def rebuild():
        Model.model_fields["n"].annotation = str
        Model.model_rebuild(force=True)

    assert assert_dto(Model, {"n": 1}).n == 1
    assert_follows(Model, rebuild)
    assert assert_dto(Model, {"n": "a"}).n == "a"


def test_a_table_that_gains_a_column_or_hides_one_is_read_again():
    token = sqlalchemy.Column("token", sqlalchemy.String)
    table = sqlalchemy.Table("users", sqlalchemy.MetaData(), token)
    assert spec_of(CreateDTO[table]) is spec_of(CreateDTO[table])
    name = sqlalchemy.Column("name", sqlalchemy.String)
    assert_follows(CreateDTO[table], lambda: table.append_column(name))
    assert_follows(CreateDTO[table], lambda: token.info.update(sensitive=True))


@pytest.mark.parametrize("place", ["field", "config", "method", "metadata", "nested"])
def test_a_schema_callback_is_asked_each_time(place):
    tenant = ["a"]

    def choices(schema):
        schema["enum"] = list(tenant)

    class Choices:
        def __get_pydantic_json_schema__(self, core, handler):
            return {**handler(core), "enum": list(tenant)}

    class ByField(pydantic.BaseModel):
        project: str = pydantic.Field(json_schema_extra=choices)

    class ByConfig(
        pydantic.BaseModel, json_schema_extra=lambda s: choices(s["properties"]["project"])
    ):
        project: str

    class ByMethod(pydantic.BaseModel):
        project: str

        @classmethod
        def __get_pydantic_json_schema__(cls, core, handler):
            schema = handler(core)
            choices(handler.resolve_ref_schema(schema)["properties"]["project"])
            return schema

    class ByMetadata(pydantic.BaseModel):
        project: Annotated[str, Choices()]

    class Child(ByField): ...

    declarations = {"field": ByField, "config": ByConfig, "method": ByMethod}
    declaration = (declarations | {"metadata": ByMetadata, "nested": Child})[place]
    assert_dto(declaration, {"project": "a"})
    assert_follows(declaration, lambda: tenant.__setitem__(0, "b"))
    assert assert_dto(declaration, {"project": "b"}).project == "b"


def test_a_subclass_and_a_wrapper_do_not_get_the_entry_of_their_origin():
    @dataclass
    class Base:
        n: int

    assert_dto(Base, {"n": 1})

    @dataclass
    class Child(Base):
        m: int

    assert assert_dto(Child, {"n": 1, "m": 2}) == Child(1, 2)
    assert cache_of(Child) is not cache_of(Base)


def test_the_cache_of_an_owner_does_not_travel_or_show():
    @runtime_checkable
    class Closer(Protocol):
        def close(self): ...

    cache_of(Closer).keep("key", 1)
    assert isinstance(sys.stdout, Closer)
    cache = cache_of(spec_of)
    cache.keep("key", lambda: None)
    assert pickle.loads(pickle.dumps(cache)) == copy.deepcopy(cache) == {}


def test_per_class_reads_again_after_an_edit():
    class Record:
        """One."""

    read = per_class(lambda cls: [cls.__doc__])
    assert read(Record) is read(Record)
    Record.__doc__ = "Two."
    assert read(Record) == ["Two."]


def test_a_cache_is_bounded_in_entries_and_in_bytes():
    cache = Cache(3, most_bytes=100)
    for key in "abcd":
        cache.keep(key, key, 10)
    assert list(cache) == ["b", "c", "d"]
    cache.keep("e", "e", 85)
    assert cache.keep("huge", "huge", 101) == "huge"
    assert list(cache) == ["d", "e"]


@pytest.mark.parametrize("compile", [spec_of, _for_contract])
def test_small_definitions_with_large_patterns_are_let_go(compile):
    def schema(longest):
        name = {"type": "string", "pattern": rf"^\p{{L}}[\p{{L}}\p{{M}} ]{{0,{longest}}}$"}
        return {"type": "object", "properties": {"name": name}}

    first = weakref.ref(compile(schema(170)))
    for longest in range(171, 183):
        compile(schema(longest))
    gc.collect()
    assert first() is None


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_during_a_write_can_write():
    code = """
import os, signal, threading
from toolwire import _cache, tools_for
keeper = threading.Thread(target=lambda: (_cache._writing.acquire(), held.set(), done.wait()))
held, done = threading.Event(), threading.Event()
keeper.start()
held.wait()
if not os.fork():
    signal.alarm(30)
    os._exit(len(tools_for([{"name": "a"}], "openai")) + 6)
print(os.waitstatus_to_exitcode(os.wait()[1]))
done.set()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == "7\n"
