"""Signed requests and replies. The arithmetic is spelled out again here; tests/vendor has the real clients."""

import base64
import hashlib
import hmac
import json
from datetime import UTC, datetime, timedelta

import pytest

from dreamstore.api.http import HttpRequest
from dreamstore.features.access.keys import revoke_key
from tests.support.faults import sqlite_only

BODY = '{"memoryStoreName": "notes", "description": "é"}'.encode()
OPERATION = "/UpdateMemoryStore"


def b64(raw):
    return base64.b64encode(raw).decode()


def covered(headers):
    return "\n".join(sorted(f"{name}:{value}" for name, value in headers.items() if name.startswith("x-ots-")))


def sign(api_key, version, minutes_off=0, **overrides):
    """Returns the request's headers, and the key with which its reply should be signed."""
    _, key_id, key = api_key.split("_")
    moment = datetime.now(UTC) + timedelta(minutes=minutes_off)
    headers = {
        "x-ots-accesskeyid": key_id,
        "x-ots-instancename": "any",
        "x-ots-date": f"{moment:%Y-%m-%dT%H:%M:%S}.000Z",
        "x-ots-contentmd5": b64(hashlib.md5(BODY).digest()),
    } | {f"x-ots-{name}": value for name, value in overrides.items()}
    key, name, algorithm, ending = key.encode(), "x-ots-signature", "sha1", ""
    if version == 4:
        headers |= {"x-ots-signdate": f"{moment:%Y%m%d}", "x-ots-signregion": "anywhere"}
        key = b"aliyun_v4" + key
        for step in (headers["x-ots-signdate"], "anywhere", "ots", "aliyun_v4_request"):
            key = hmac.digest(key, step.encode(), "sha256")
        key, name, algorithm, ending = b64(key).encode(), "x-ots-signaturev4", "sha256", "ots"
    text = f"{OPERATION}\nPOST\n\n{covered(headers)}\n{ending}"
    return headers | {name: b64(hmac.digest(key, text.encode(), algorithm))}, key


@pytest.mark.parametrize("version", [2, 4])
@pytest.mark.parametrize(("role", "status"), [("admin", 200), ("read", 403)])
def test_the_reply_to_a_signed_request_is_signed(service, version, role, status):
    headers, key = sign(service.new_key(role), version, minutes_off=-14)

    reply = service.send(HttpRequest("POST", OPERATION, headers, BODY))

    signature = b64(hmac.digest(key, f"{covered(reply.headers)}\n{OPERATION}".encode(), "sha1"))
    assert reply.status == status
    assert reply.headers["authorization"] == f"OTS {headers['x-ots-accesskeyid']}:{signature}"
    assert reply.headers["x-ots-contentmd5"] == b64(hashlib.md5(reply.body).digest())
    assert {"x-ots-requestid", "x-ots-date", "x-ots-contenttype"} <= reply.headers.keys()


@sqlite_only
@pytest.mark.parametrize("version", [2, 4])
def test_a_request_that_was_changed_or_is_stale_is_refused(service, version):
    good, _ = sign(service.key, version)

    def refusal(headers, path=OPERATION, body=BODY):
        reply = service.send(HttpRequest("POST", path, headers, body))
        assert reply.status == 401
        assert "authorization" not in reply.headers
        return json.loads(reply.body)["message"]

    for name in good:
        refusal({other: value for other, value in good.items() if other != name})
        refusal(good | {name: good[name] + "é"})
    assert "signature" in refusal(good | {"x-ots-ststoken": "added"})
    assert "signature" in refusal(good, path="/DeleteMemoryStore")
    assert "signature" in refusal(sign(service.key[:-1] + "x", version)[0])
    assert "contentmd5" in refusal(good, body=BODY + b" ")
    assert "RFC 3339" in refusal(sign(service.key, version, date="today")[0])
    for minutes in (-16, 16):
        assert "15 minutes" in refusal(sign(service.key, version, minutes)[0])
    assert "description" not in service.call("GetMemoryStore")


@sqlite_only
def test_a_revoked_key_signs_nothing(service):
    headers, _ = sign(service.key, 4)
    revoke_key(service.wiring.db, headers["x-ots-accesskeyid"])

    assert service.post(OPERATION, headers, BODY)[0] == 401
