"""What the extension does with CPython's own structures: dict tables, strings, and the garbage
collector.
"""

import gc
import json
import os
import subprocess
import sys
import sysconfig
import weakref

import pytest

from toolwire import lenient_parse

# Dicts and strings of every size are built, read, changed and freed, under the allocator's own
# checks.
PROGRAM = """
import json, pickle, sys, toolwire
for size in (0, 1, 5, 6, 10, 11, 42, 43, 85, 86, 300):
    names = [f"key {n}" for n in range(size)]
    data = {name: [n] if n % 2 else n for n, name in enumerate([*names, "other", "é"])}
    for declared in (names, [*data]):
        validator = toolwire.Validator({"properties": dict.fromkeys(declared, True)})
        built = validator.validate_json(json.dumps(data))
        assert list(built.items()) == list(data.items())
        assert list(pickle.loads(pickle.dumps(built)).items()) == list(data.items())
        assert all(built[name] == data[name] for name in data)
        assert validator.validate(built) is built
        built.update(dict.fromkeys(range(20)))
        assert [built.pop(name) for name in data] == [*data.values()] and len(built) == 20
anything = toolwire.Validator({})
for size in (*range(70), 463, 464, 5_000):
    text = "".join(chr(40 + n % 50) for n in range(size))
    first, second = anything.validate_json(json.dumps([text, text]))
    assert (first, hash(first), first.encode()) == (text, hash(text), text.encode())
    assert first.isascii()
    assert sys.intern(first) == text
    second += "é"
    assert second[:-1] == text == pickle.loads(pickle.dumps(first))
assert anything.validate_json('""') is str()
print(json.dumps(toolwire._native.HAS_FAST_PATHS))
"""


@pytest.mark.parametrize("switch", ["", "1"])
def test_dicts_and_strings_with_and_without_the_fast_paths(switch):
    environment = os.environ | {"TOOLWIRE_NO_FAST_PATHS": switch}
    used = json.loads(
        subprocess.check_output([sys.executable, "-X", "dev", "-c", PROGRAM], env=environment)
    )
    is_usual_build = not (
        sysconfig.get_config_var("Py_GIL_DISABLED") or hasattr(sys, "gettotalrefcount")
    )
    assert used == (not switch and is_usual_build and sys.version_info < (3, 15))


def test_a_cycle_through_a_parse_result_is_collected():
    class Witness:
        pass

    result, witness = lenient_parse("[]"), Witness()
    result.data.extend([result, witness])
    reference = weakref.ref(witness)
    del result, witness
    gc.collect()
    assert reference() is None
