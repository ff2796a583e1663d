"""A fixture that runs a test under `dispatch` and under `dispatch_sync`."""

import json

import pytest

from tests.toolbox.support import answers, chat_response


async def answers_sync(toolbox, *calls, **options):
    """`answers` through `dispatch_sync`."""
    response = chat_response(*((name, json.dumps(arguments)) for name, arguments in calls))
    return [message["content"] for message in toolbox.dispatch_sync("openai", response, **options)]


@pytest.fixture(params=[answers, answers_sync], ids=["dispatch", "dispatch_sync"])
def ask(request):
    return request.param
