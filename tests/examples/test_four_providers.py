"""examples/four_providers.py with the real SDKs: what each provider gets of earlier turns."""

import base64

from tests.conversations.forms import Ask, Result, broken_rules, outline
from tests.examples.offline import ROOT, run_offline
from tests.examples.scripted_model import Call, Turn, in_order, scripted_model

EXAMPLE = ROOT / "examples/four_providers.py"
CHART = (ROOT / "examples/chart.png").read_bytes()
PAIRS = [{"key": "May", "value": 3}, {"key": "June", "value": 5}]
WRONG = [{"key": "May", "value": "three"}]


def test_one_conversation_goes_through_four_providers():
    script = in_order(
        Turn("One.", Call("plot", {"sales": PAIRS}), reasoning="Hm."),
        Turn("Two.", Call("plot", {"sales": WRONG})),
        Turn("Three.", Call("plot", {"sales": PAIRS})),
        Turn("Four."),
    )
    with scripted_model(script) as model:
        assert run_offline(EXAMPLE, **model.environment) == "One.\nTwo.\nThree.\nFour.\n"
    _, openai, gemini, bedrock = (request.json() for request in model.requests)

    for api, request in [("openai", openai), ("gemini", gemini), ("bedrock", bedrock)]:
        assert list(broken_rules(api, request)) == []
    image = base64.b64encode(CHART).decode()
    assert openai["messages"][-1]["content"][-1]["image_url"]["url"].endswith(image)
    inline = gemini["contents"][3]["parts"][-1]["inlineData"]
    assert base64.urlsafe_b64decode(inline["data"]) == CHART
    first, failed, third = (message["content"] for message in bedrock["messages"][2::2])
    for block in [first[-1], third[0]["toolResult"]["content"][-1]]:
        assert block == {"image": {"format": "png", "source": {"bytes": image}}}

    def sales(api, request):
        return [each.arguments["sales"] for each in outline(api, request) if isinstance(each, Ask)]

    assert sales("openai", openai) == [PAIRS]
    assert sales("gemini", gemini) == [PAIRS, WRONG]
    declared = {"May": 3, "June": 5}
    assert sales("bedrock", bedrock) == [declared, {"May": "three"}, declared]
    assert failed[0]["toolResult"]["content"][0]["text"].startswith("Error: ")
    assert sum(isinstance(each, Result) for each in outline("bedrock", bedrock)) == 3


def test_it_is_short():
    assert len(EXAMPLE.read_text(encoding="utf-8").splitlines()) < 50
