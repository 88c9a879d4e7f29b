"""The console's files, as the local server and the Lambda handler serve them."""

import re
from importlib.resources import files
from posixpath import dirname
from typing import get_args

import httpx
import pytest

from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.features.dreams.terms import SkipReason
from dreamstore.features.ingest.gate import Fault

STATIC = files("dreamstore.console") / "static"
MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@pytest.fixture
def backend():
    """The one whose requests go through the Lambda handlers."""
    return "dynamodb"


@pytest.fixture(params=["local", "lambda"])
def fetch(request):
    if request.param == "lambda":
        send = request.getfixturevalue("service").send
        return lambda path, method="GET": send(HttpRequest(method, path, {}, b""))
    url = request.getfixturevalue("served").url

    def over_http(path, method="GET"):
        reply = httpx.request(method, url + path, verify=False)  # Plain HTTP needs no certificates, which load slowly.
        return HttpReply(reply.status_code, reply.headers, reply.content)

    return over_http


def folder_of(fetch):
    [folder] = {dirname(path) for path in re.findall(r'(?:src|href)="([^"]+)"', fetch("/console").body.decode())}
    return folder


def test_the_page_needs_no_key_and_may_load_only_from_its_own_origin(fetch):
    page = fetch("/console")
    policy = dict(directive.split(" ", 1) for directive in page.headers["content-security-policy"].split("; "))

    assert (page.status, page.headers["content-type"]) == (200, "text/html; charset=utf-8")
    assert page.headers["cache-control"] == "no-cache"
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'self'", "'none'"}
    assert fetch("/console/").body == page.body
    assert fetch("/console", "HEAD").status == 200
    assert (fetch("/").status, fetch("/").headers["location"]) == (302, "/console")


def test_every_other_file_is_served_whole_to_be_kept(fetch):
    folder = folder_of(fetch)
    others = [file for file in STATIC.iterdir() if file.name != "index.html"]

    assert re.fullmatch("/console/[0-9a-f]{12}", folder)
    assert len(others) > 20
    for file in others:
        reply = fetch(f"{folder}/{file.name}")
        assert (reply.status, reply.body) == (200, file.read_bytes())
        assert reply.headers["content-type"] == f"{MEDIA_TYPES[file.name.rpartition('.')[2]]}; charset=utf-8"
        assert reply.headers["x-content-type-options"] == "nosniff"
        assert "immutable" in reply.headers["cache-control"]


def test_nothing_else_is_served(fetch):
    folder = folder_of(fetch)
    paths = ["/console/main.js", "/console/000000000000/main.js", folder, f"{folder}/..%2Fassets.py"]

    assert [fetch(path).status for path in paths] == [404] * len(paths)
    assert fetch("/console", "POST").status == 404


def test_the_reasons_of_the_gate_and_of_dream_have_sentences():
    explained = set(re.findall(r"^  (\w+):", (STATIC / "reasons.js").read_text("utf-8"), re.MULTILINE))

    assert {*get_args(Fault), *get_args(SkipReason)} <= explained
