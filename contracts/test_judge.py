"""Hold the exchanges that the judge's tests use to the makers' own types, which are generated from their specs."""

import json
from pathlib import Path

import anthropic
import openai
import pydantic
import pytest
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

APIS = {
    "anthropic": (MessageCreateParamsNonStreaming, anthropic.types.Message),
    "openai": (CompletionCreateParamsNonStreaming, openai.types.chat.ChatCompletion),
}


def exchange(name):
    return json.loads((Path(__file__).parent / f"{name}.json").read_text())


def unknown_fields(value):
    if isinstance(value, list):
        return [name for item in value for name in unknown_fields(item)]
    if isinstance(value, pydantic.BaseModel):
        return [*(value.model_extra or {}), *unknown_fields([field for _, field in value])]
    return []


@pytest.mark.parametrize("name", APIS)
def test_the_request_has_only_known_fields_of_the_right_types(name):
    request = exchange(name)["request"]
    adapter = pydantic.TypeAdapter(APIS[name][0])
    checked = adapter.validate_python(request)
    assert {**checked, "messages": list(checked["messages"])} == request


@pytest.mark.parametrize("name", APIS)
def test_the_reply_is_one_that_the_api_could_give(name):
    assert unknown_fields(APIS[name][1].model_validate(exchange(name)["reply"])) == []


def test_the_error_is_one_that_the_api_could_give():
    assert unknown_fields(anthropic.types.ErrorResponse.model_validate(exchange("anthropic")["error"])) == []


@pytest.mark.parametrize(
    ("name", "client"), [("anthropic", anthropic.Anthropic), ("openai", openai.OpenAI)], ids=list(APIS)
)
def test_the_headers_are_those_of_the_makers_client(name, client):
    theirs = client(api_key="sk-secret")
    sent = {key.lower(): value for key, value in {**theirs.default_headers, **theirs.auth_headers}.items()}
    assert exchange(name)["headers"].items() <= sent.items()
