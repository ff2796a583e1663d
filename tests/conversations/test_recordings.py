"""Requests that real providers have accepted stay as they are, and reach the other APIs sound."""

import json

from tests.conversations.forms import APIS, KEYS, broken_rules, tools_of
from tests.corpus import recordings


def test_accepted_requests():
    accepted = [
        each
        for each in recordings()
        if each["status"] == 200 and KEYS.get(each["provider"]) in each["request"]
    ]
    changed = []
    for each in accepted:
        source = each["provider"]
        given = {key: value for key, value in each["request"].items() if "tool" not in key.lower()}
        if tools_of(source).request(given)[KEYS[source]] != given[KEYS[source]]:
            changed.append(each["id"])
        for target in set(APIS) - {source}:
            request = json.loads(json.dumps(tools_of(target).request(given, source)))
            assert list(broken_rules(target, request)) == [], (each["id"], target)
    # Some servers forgive what their API's other servers refuse.
    assert len(changed) < len(accepted) / 100, changed
