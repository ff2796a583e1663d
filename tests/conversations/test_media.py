"""Images and documents, in a conversation and as a result, go by their content."""

import base64
import json

import pytest

from tests.conversations.forms import APIS, JPEG, PDF, PNG, Ask, Result, tools_of, user, written
from tests.examples.scripted_model import Call, Turn
from tests.wire import WIRES
from toolwire import Media


def encoded(data):
    return base64.b64encode(data).decode()


def anthropic_media(media_type, data):
    source = {"type": "base64", "media_type": media_type, "data": encoded(data)}
    return {"type": "image" if media_type.startswith("image") else "document", "source": source}


def shown(block):
    return [{"role": "user", "content": [block]}]


def returned(block):
    messages = written("anthropic", [user("?"), Ask("a", "tide", {}), Result("a", "tide", "")])
    messages[2]["content"][0]["content"] = [block]
    return messages


def replied(api, media):
    tools = tools_of(api)
    (call,) = tools.read(WIRES[api].body(Turn(Call("tide", {})))).calls
    return json.dumps(tools.reply([(call, media)]), default=encoded)


@pytest.mark.parametrize("source", APIS)
@pytest.mark.parametrize("place", [shown, returned])
@pytest.mark.parametrize(("media_type", "data"), [("image/png", PNG), ("application/pdf", PDF)])
def test_media_goes_from_any_api_to_any_other(source, place, media_type, data):
    given = tools_of(source).request(place(anthropic_media(media_type, data)), "anthropic")
    stored = json.loads(json.dumps(given))
    for target in APIS:
        assert json.dumps(tools_of(target).request(stored, source)).count(encoded(data)) == 1


def test_chat_gets_a_results_image_after_the_results():
    request = tools_of("openai").request(returned(anthropic_media("image/png", PNG)), "anthropic")
    *_, result, after = request["messages"]
    assert json.loads(result["content"]) == {"media_type": "image/png", "size": len(PNG)}
    assert [part["type"] for part in after["content"]] == ["text", "image_url"]
    assert len(request.notes) == 1


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("place", [shown, returned])
def test_a_wrong_label_is_corrected(api, place):
    request = tools_of(api).request(place(anthropic_media("image/png", JPEG)), "anthropic")
    assert "jpeg" in json.dumps(request)
    assert "png" not in json.dumps(request)
    assert "is image/jpeg" in request.notes[0].message


@pytest.mark.parametrize("api", ["anthropic", "bedrock"])
@pytest.mark.parametrize("place", [shown, returned])
@pytest.mark.parametrize("data", [b"", b"no image", PNG + bytes(6_000_000)], ids=len)
def test_an_image_that_would_be_refused_is_described(api, place, data):
    request = tools_of(api).request(place(anthropic_media("image/png", data)), "anthropic")
    assert f'size\\": {len(data)}' in json.dumps(request)
    assert '"source"' not in json.dumps(request)
    assert "described" in request.notes[-1].message


def test_an_address_is_passed_on_or_described_but_never_fetched():
    url = "https://example.invalid/cat.jpg"
    given = shown({"type": "image_url", "image_url": {"url": url}})
    (block,) = tools_of("anthropic").request(given, "openai")["messages"][0]["content"]
    assert block == {"type": "image", "source": {"type": "url", "url": url}}
    (part,) = tools_of("gemini").request(given, "openai")["contents"][0]["parts"]
    assert part == {"fileData": {"mimeType": "image/jpeg", "fileUri": url}}
    (block,) = tools_of("bedrock").request(given, "openai")["messages"][0]["content"]
    assert json.loads(block["text"])["url"] == url


def test_a_text_document_becomes_text_where_there_are_no_such_documents():
    source = {"type": "text", "media_type": "text/plain", "data": "Dear all"}
    request = tools_of("openai").request(shown({"type": "document", "source": source}), "anthropic")
    assert request["messages"] == [{"role": "user", "content": "Dear all"}]


def test_googles_url_safe_base64_becomes_standard():
    inline = {"mime_type": "image/png", "data": base64.urlsafe_b64encode(PNG).decode()}
    request = tools_of("anthropic").request([{"parts": [{"inline_data": inline}]}], "gemini")
    assert request["messages"] == shown(anthropic_media("image/png", PNG))


def test_its_own_api_gets_media_that_no_other_would():
    given = shown({"video": {"format": "mp4", "source": {"bytes": b"a film"}}})
    assert tools_of("bedrock").request(given)["messages"] == given


def test_a_document_that_is_labelled_an_image_becomes_a_document():
    given = shown({"image": {"format": "png", "source": {"bytes": PDF}}})
    block, _ = tools_of("bedrock").request(given)["messages"][0]["content"]
    assert list(block) == ["document"]


def test_bedrocks_bytes_stay_bytes_and_its_base64_encodes_to_them():
    def source_sent(data):
        given = shown({"image": {"format": "png", "source": {"bytes": data}}})
        request = tools_of("bedrock").request(given)
        assert request["messages"] == given
        return request["messages"][0]["content"][0]["image"]["source"]["bytes"]

    assert source_sent(PNG) == source_sent(encoded(PNG)).encode() == PNG


@pytest.mark.parametrize("api", APIS[1:])
def test_a_result_is_sent_by_its_real_type(api):
    for label in ["image/png", "application/octet-stream"]:
        sent = replied(api, Media(JPEG, label))
        assert encoded(JPEG) in sent
        assert "jpeg" in sent


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("data", [b"", b"<html>Not found</html>", PNG + bytes(25_000_000)], ids=len)
def test_a_result_that_would_be_refused_is_described(api, data):
    sent = replied(api, Media(data, "image/png"))
    assert len(sent) < 400
    assert "size" in sent or "html" in sent or "Not found" in sent
