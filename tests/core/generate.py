"""Seeded generators of JSON values and schemas, for property tests."""

KEYS = [
    "a",
    "b",
    "c",
    "value",
    "key",
    "x y",
    "x_y",
    "option_1",
    "é",
    "a-rather-long-key-that-spans-two-windows",
]
STRINGS = [
    "",
    "a",
    "b",
    "1",
    "ab",
    "null",
    "[1]",
    "é",
    "😀😀",
    'q"\\\n',
    "2030-01-31",
    "```",
    "{",
    "</think>",
    "x" * 70,
]
NUMBERS = [0, 1, 2, 3, -1, 10, 2.0, 0.5, -2.5, 1e20, 2**53 + 1, 2**63, -(2**63), 10**30]
KEY_PATTERNS = ["^[ab]", "^x", "y$", "^(?!a)"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]


def scalar(rng):
    return rng.choice(rng.choice([STRINGS, NUMBERS, [True, False, None]]))


def value(rng, depth=3):
    match rng.randrange(4 if depth else 1):
        case 2:
            return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
        case 3:
            return {key: value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}
    return scalar(rng)


def container(rng):
    return rng.choice([[value(rng), value(rng)], {key: value(rng) for key in rng.sample(KEYS, 2)}])


def wild_schema(rng, depth=3):
    """Any mix of keywords, sensible or not."""
    if rng.random() < 0.08:
        return rng.random() < 0.7

    def child():
        return wild_schema(rng, depth - 1)

    def children():
        return [child() for _ in range(rng.randint(1, 3))]

    def descend():
        return {"$ref": "#/$defs/node"} if rng.random() < 0.2 else child()

    makers = {
        "type": lambda: rng.choice([rng.choice(TYPES), rng.sample(TYPES, 3)]),
        "enum": lambda: [value(rng, 1) for _ in range(3)],
        "const": lambda: scalar(rng),
        "required": lambda: rng.sample(KEYS[:4], rng.randrange(3)),
        "pattern": lambda: rng.choice(["^a", "b$", r"^\d+$", "(?!a)."]),
        "format": lambda: rng.choice(["date", "email", "made-up"]),
        "multipleOf": lambda: rng.choice([2, 0.5, 0.1, 10**20]),
        "uniqueItems": lambda: rng.random() < 0.8,
        "dependentRequired": lambda: {
            key: rng.sample(KEYS[:4], 1) for key in rng.sample(KEYS[:4], 2)
        },
        **dict.fromkeys(["minContains", "maxContains"], lambda: rng.randrange(3)),
        **dict.fromkeys(
            ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
            lambda: rng.choice(NUMBERS),
        ),
        **{
            end + what: lambda: rng.randrange(3)
            for end in ("min", "max")
            for what in ("Length", "Items", "Properties")
        },
    }
    if depth:
        makers |= dict.fromkeys(["not", "if", "then", "else", "contains", "propertyNames"], child)
        makers |= dict.fromkeys(
            ["items", "additionalProperties", "unevaluatedProperties", "unevaluatedItems"], descend
        )
        makers |= dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], children)
        makers["properties"] = lambda: {key: descend() for key in rng.sample(KEYS[:4], 2)}
        makers["patternProperties"] = lambda: {
            key: descend() for key in rng.sample(KEY_PATTERNS, rng.randint(1, 2))
        }
        makers["dependentSchemas"] = lambda: {rng.choice(KEYS[:4]): child()}
    keywords = rng.choices(
        [*makers, "type", "type", *["properties", "anyOf"] * 2 * bool(depth)], k=rng.randint(1, 4)
    )
    return {keyword: makers[keyword]() for keyword in keywords}


def wild_document(rng):
    return {
        "allOf": [wild_schema(rng), {"$ref": "#/$defs/node"}][: rng.randint(1, 2)],
        "$defs": {"node": wild_schema(rng, 2)},
    }


def key_formula(rng, depth=2):
    """A subschema that only says which keys are given."""
    match rng.randrange(5 if depth else 1):
        case 1:
            return {"not": key_formula(rng, depth - 1)}
        case 2:
            return {
                rng.choice(["anyOf", "oneOf", "allOf"]): [
                    key_formula(rng, depth - 1) for _ in range(2)
                ]
            }
        case 3:
            return {keyword: key_formula(rng, depth - 1) for keyword in ("if", "then", "else")}
        case 4:
            return {"dependentSchemas": {rng.choice(KEYS[:4]): key_formula(rng, depth - 1)}}
    return {
        "required": rng.sample(KEYS[:4], rng.randint(1, 2)),
        **rng.choice([{}, {}, {"type": "object"}]),
    }


def keyed_document(rng):
    """An object with rules about its keys, and a function that makes objects that come close to
    them.
    """
    values = [{}, {"type": "integer"}, {"type": ["integer", "null"]}, {"$ref": "#"}]
    schema = {
        "properties": {key: rng.choice(values) for key in rng.sample(KEYS[:4], rng.randint(2, 4))}
    }
    choices = [
        {"type": "object"},
        {"type": ["object", "integer", "null"]},
        key_formula(rng),
        key_formula(rng),
        {"minProperties": 2},
        {"maxProperties": 2},
        {
            "patternProperties": {
                key: rng.choice([*values, False]) for key in rng.sample(KEY_PATTERNS, 2)
            }
        },
        {"additionalProperties": rng.choice([False, *values])},
    ]
    for choice in rng.sample(choices, 4):
        schema |= choice

    def make(depth=1):
        keys = rng.sample(KEYS[:7], rng.randrange(5))
        return {
            key: make(0) if depth and rng.random() < 0.1 else rng.choice([1, 1, 1, 2, None, "a"])
            for key in keys
        }

    return schema, make


def recursive_document(rng):
    """Definitions that each hold a union of the others, and a function that makes
    values for them.
    """
    names = [f"Node{n}" for n in range(rng.randint(2, 9))]
    is_tagged, leaf = rng.random() < 0.7, {"type": "integer"}
    unions = {name: rng.sample(names, rng.randint(1, len(names))) for name in [*names, "root"]}
    wraps = {name: rng.choice(["one", "one", "list", "map"]) for name in names}

    def union(name):
        return {
            rng.choice(["anyOf", "oneOf"]) if is_tagged else "anyOf": [
                *map(reference, unions[name]),
                leaf,
            ]
        }

    def definition(name):
        inner = union(name)
        child = {
            "list": {"type": "array", "items": inner},
            "map": {"type": "object", "additionalProperties": inner},
        }
        properties = {
            "op": {"const": name} if is_tagged else {"type": "string"},
            "left": union(name),
        }
        properties["right"] = child.get(wraps[name], inner)
        return {
            "type": "object",
            "properties": properties,
            "required": ["op", "left"],
            "additionalProperties": False,
        }

    def make(among="root", depth=3):
        if not depth or rng.random() < 0.2:
            return 7
        name = rng.choice(unions[among])
        right = make(name, depth - 1)
        right = {"right": {"list": [right], "map": {"k": right}}.get(wraps[name], right)}
        return {"op": name, "left": make(name, depth - 1), **rng.choice([right, {}])}

    root = {"type": "object", "properties": {"a": union("root")}, "required": ["a"]}
    return root | {"$defs": {name: definition(name) for name in names}}, lambda: {"a": make()}


def reference(name):
    return {"$ref": f"#/$defs/{name}"}


def tool_schema(rng, depth=3):
    """A schema of the kind that tools have, and a function that makes values for it from its
    declared keys.
    """
    kind = rng.randrange(15 if depth else 6)
    if kind == 0:
        return {"type": "string", "maxLength": 80}, lambda: rng.choice(STRINGS)
    if kind == 1:
        return {"type": "integer", "minimum": -1}, lambda: rng.choice([0, 1, -1, 2**63])
    if kind == 2:
        return {"type": ["number", "null"]}, lambda: rng.choice([0.5, 1, None])
    if kind == 3:
        choices = rng.sample(
            [1, "1", 2.5, True, None, "a", "A", "true", "", 'q"'], rng.randint(1, 3)
        )
        return {"enum": choices}, lambda: rng.choice(choices)
    if kind == 4:
        return {"type": "boolean", "description": "A flag."}, lambda: rng.random() < 0.5
    if kind == 5:
        return rng.choice(
            [({}, lambda: value(rng, 1)), ({"type": "object"}, lambda: {"k": scalar(rng)})]
        )
    parts = [tool_schema(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    schemas, makers = [schema for schema, _ in parts], [make for _, make in parts]
    if kind == 6:
        return {"type": "array", "items": schemas[0]}, lambda: [
            makers[0]() for _ in range(rng.randrange(3))
        ]
    if kind == 7:
        least = rng.choice([len(parts), len(parts), 0])
        schema = {"type": "array", "prefixItems": schemas, "items": False, "minItems": least}
        return schema, lambda: [make() for make in makers[: rng.randint(least, len(parts))]]
    if kind == 8:
        schema = {"type": "object", "additionalProperties": schemas[0]}
        return schema, lambda: {key: makers[0]() for key in rng.sample(KEYS, rng.randrange(3))}
    if kind in (9, 10):
        return {rng.choice(["anyOf", "anyOf", "oneOf"]): schemas}, lambda: rng.choice(makers)()
    if kind == 11:
        return {"$ref": "#/$defs/tree", "description": "A tree."}, lambda: tree(rng)
    names = rng.sample(KEYS, len(parts))
    required = [name for name in names if rng.random() < 0.5]
    schema = {
        "type": "object",
        "properties": dict(zip(names, schemas, strict=True)),
        "required": required,
    }
    if rng.random() < 0.5:
        schema["additionalProperties"] = False
    elif rng.random() < 0.3:
        schema = {"allOf": [schema, {"not": {"maxProperties": 0}}]}
    fields = list(zip(names, makers, strict=True))
    if "properties" in schema and rng.random() < 0.3:
        # `additionalProperties: {}` only tolerates other keys, and declares none.
        is_typed = bool(schemas[0]) and rng.random() < 0.5
        schema |= (
            {"additionalProperties": schemas[0]}
            if is_typed
            else {"patternProperties": {"^other": schemas[0]}}
        )
        fields.append(("other_keys", makers[0]))
    return schema, lambda: {
        name: make() for name, make in fields if name in required or rng.random() < 0.6
    }


TREE = {
    "type": "object",
    "properties": {"x y": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
}


def tree(rng, depth=2):
    return {"x y": [tree(rng, depth - 1) for _ in range(rng.randrange(3))]} if depth else {}


def tool_document(rng):
    schema, make = tool_schema(rng)
    return {**schema, "$defs": {"tree": TREE}}, make
