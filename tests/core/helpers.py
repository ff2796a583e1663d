import pytest

from toolwire import ValidationError, assert_dto

STRING, INTEGER, NUMBER, NULL = ({"type": name} for name in ("string", "integer", "number", "null"))


def record(optional=(), **properties):
    """An object schema that requires every property but the `optional` ones."""
    return {
        "type": "object",
        "properties": properties,
        "required": [key for key in properties if key not in optional],
    }


def error_of(contract, value, **options):
    with pytest.raises(ValidationError) as caught:
        assert_dto(contract, value, **options)
    return caught.value


def issues_of(contract, value, **options):
    return [(issue.path, issue.code) for issue in error_of(contract, value, **options).issues]
