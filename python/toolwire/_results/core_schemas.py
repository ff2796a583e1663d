"""Reading the core schema that Pydantic serializes with."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

Node = Mapping[str, Any]

_WRAPPERS = (
    "nullable",
    "default",
    "function-before",
    "function-after",
    "function-wrap",
    "custom-error",
)
_RECORDS = ("model", "dataclass", "typed-dict")


class Member(NamedTuple):
    """One field that a record is serialized with."""

    name: str
    key: str
    node: Node
    is_computed: bool
    is_excluded: bool
    is_conditional: bool


class CoreSchema:
    def __init__(self, schema: Node) -> None:
        self.definitions: list[Node] = (
            schema["definitions"] if schema["type"] == "definitions" else []
        )
        self.root: Node = schema["schema"] if schema["type"] == "definitions" else schema
        self._by_reference = {each["ref"]: each for each in self.definitions}

    def alternatives(self, node: Node) -> Iterator[Node]:
        """The nodes that may serialize a value of `node`.

        One with a serializer of its own is not looked into.
        """
        pending, seen = [node], set()
        while pending:
            node = pending.pop()
            if id(node) in seen:
                continue
            seen.add(id(node))
            if "serialization" in node or not (inner := self.inner(node)):
                yield node
            else:
                pending += reversed(inner)

    def inner(self, node: Node) -> list[Node]:
        """The nodes that `node` only wraps, points to, or chooses among."""
        match node["type"]:
            case "definition-ref":
                return [self._by_reference[node["schema_ref"]]]
            case "union":
                return [
                    choice[0] if isinstance(choice, tuple) else choice for choice in node["choices"]
                ]
            case "tagged-union":
                return list(node["choices"].values())
            case "json-or-python":
                return [node["json_schema"]]
            case "lax-or-strict":
                return [node["strict_schema"]]
            case "chain":
                return [node["steps"][-1]]
        return [node["schema"]] if node["type"] in _WRAPPERS else []

    def members(self, node: Node) -> list[Member] | None:
        """The fields of a record, then its computed fields. None for any other node."""
        if node["type"] not in _RECORDS or node.get("root_model"):
            return None
        while node["type"] not in ("model-fields", "dataclass-args", "typed-dict"):
            node = node["schema"]
        fields = node["fields"]
        named = (
            fields.items()
            if isinstance(fields, Mapping)
            else [(each["name"], each) for each in fields]
        )
        members = [
            Member(
                name,
                field.get("serialization_alias") or name,
                field["schema"],
                False,
                bool(field.get("serialization_exclude") or field.get("init_only")),
                bool(field.get("serialization_exclude_if")),
            )
            for name, field in named
        ]
        for field in node.get("computed_fields") or ():
            name, is_conditional = (
                field["property_name"],
                bool(field.get("serialization_exclude_if")),
            )
            members.append(
                Member(
                    name,
                    field.get("alias") or name,
                    field["return_schema"],
                    True,
                    False,
                    is_conditional,
                )
            )
        return members

    def is_given_the_record(self, member: Member) -> bool:
        """Whether the field's serializer is a method, which Pydantic calls with the record that
        holds the field.
        """
        options = self.alternatives(member.node)
        return any(option.get("serialization", {}).get("is_field_serializer") for option in options)

    def is_customised(self, node: Node) -> bool:
        """Whether user code affects how a value is written.

        A nested class with its own schema is skipped.
        """
        pending: list[Any] = [node]
        seen = set()
        while pending:
            each = pending.pop()
            if isinstance(each, list | tuple):
                pending += each
            elif isinstance(each, dict) and id(each) not in seen:
                seen.add(id(each))
                if not isinstance(each.get("type"), str):
                    pending += each.values()
                elif is_pydantic(each.get("cls")):
                    continue
                elif (
                    has_user_serializer(each)
                    or each.get("serialization_exclude")
                    or each.get("serialization_exclude_if")
                ):
                    return True
                elif each["type"] == "definition-ref":
                    pending += self.inner(each)
                else:
                    pending += (
                        part for key, part in each.items() if key not in ("default", "metadata")
                    )
        return False

    def record(self, owner: type) -> Node | None:
        """The node of the model or dataclass that this is the schema of."""
        return next(
            (each for each in self.alternatives(self.root) if each.get("cls") is owner), None
        )


def is_pydantic(owner: object) -> bool:
    """A model or a Pydantic dataclass, which has a schema of its own."""
    return hasattr(owner, "__pydantic_fields__")


def core_schema_of(annotation: Any) -> CoreSchema:
    """Of a model or a Pydantic dataclass, which may have type arguments."""
    from pydantic import TypeAdapter

    if not hasattr(annotation, "model_rebuild"):
        return CoreSchema(TypeAdapter(annotation).core_schema)
    if not annotation.__pydantic_complete__:
        annotation.model_rebuild()
    return CoreSchema(annotation.__pydantic_core_schema__)


@lru_cache(maxsize=1024)
def has_own_rules(owner: Any) -> bool:
    """Whether a class is Pydantic's, and excludes a field or has a serializer that may mask one."""
    if not is_pydantic(owner):
        return False
    decorators = owner.__pydantic_decorators__
    if decorators.field_serializers or decorators.model_serializers:
        return True
    if any(info.exclude for info in owner.__pydantic_fields__.values()):
        return True
    from pydantic import PydanticUndefinedAnnotation, PydanticUserError

    try:
        schema = core_schema_of(owner)
    except (PydanticUndefinedAnnotation, PydanticUserError):
        return False  # A class that cannot be completed still serves to annotate a dict.
    return (node := schema.record(owner)) is not None and schema.is_customised(node["schema"])


def has_user_serializer(node: Node) -> bool:
    """Pydantic's built-in serializers, such as a deque's, do not count: they move no value to
    another key.
    """
    serialization = node.get("serialization") or {}
    function = serialization.get("function")
    if function is None:
        return serialization.get("type") in ("format", "to-string")
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.partition(".")[0] != "pydantic"


def refusal(owner: str) -> TypeError:
    return TypeError(
        f"a serializer of {owner} is given media or something Sensitive, "
        "so what it writes cannot be shown"
    )
