"""What the Bedrock models do beyond the contract: their requests, their retries and their faults."""

import math
import subprocess
import sys
import threading
import traceback

import numpy as np
import pytest

from dreamstore.adapters import model_calls as calls
from dreamstore.adapters.bedrock import reranker
from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import Misconfigured, OutOfTime, Throttled, Unavailable
from tests.support.aws import create_table
from tests.support.bedrock import COHERE, TITAN, Refusal

PRIVATE = "the owl is called Brindle"
TEXTS = ["Taxes are due.", PRIVATE, "Owls hunt at night.", "It rains.", "A name is a word."]
MODELS = {"InvokeModel": TITAN, "Rerank": COHERE}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(calls, "FIRST_PAUSE_SECONDS", 0.0001)


@pytest.fixture(params=MODELS)
def operation(request):
    return request.param


@pytest.fixture
def ask(bedrock, operation):
    if operation == "InvokeModel":
        model = bedrock.embedder()
        return lambda seconds=60: model.embed_query(PRIVATE, Deadline.after(seconds)).tolist()
    model = bedrock.reranker()
    return lambda seconds=60: model.relevance(PRIVATE, TEXTS, Deadline.after(seconds))


def test_the_adapters_load_nothing_of_the_local_mode():
    code = (
        "import sys, dreamstore.adapters.bedrock.embedder, dreamstore.adapters.bedrock.reranker;"
        "print([name for name in sys.modules if any(word in name for word in ('onnx', 'tokenizers', 'huggingface'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_throttling_is_waited_out(bedrock, operation, ask):
    for code in ("ThrottlingException", "ModelNotReadyException", "ServiceQuotaExceededException"):
        bedrock.fail(operation, code, times=2)
    bedrock.fail(operation, "InternalServerException")
    assert ask() == ask(math.inf)
    assert len(bedrock.calls) == 9


def test_throttling_is_reported_when_the_next_pause_would_pass_the_deadline(bedrock, operation, ask, monkeypatch):
    monkeypatch.setattr(
        calls, "wait_random_exponential", lambda *_: lambda state: 0 if state.attempt_number < 5 else 61
    )
    bedrock.fail(operation, times=math.inf)
    with pytest.raises(Throttled, match=MODELS[operation]):
        ask(60)
    assert len(bedrock.calls) == 5


@pytest.mark.parametrize(
    ("code", "expected", "attempts"),
    [
        ("AccessDeniedException", Misconfigured, 1),
        ("ResourceNotFoundException", Misconfigured, 1),
        ("ValidationException", Misconfigured, 1),
        ("ServiceUnavailableException", Unavailable, 3),
        ("ModelTimeoutException", Unavailable, 3),
    ],
)
def test_a_refusal_names_the_model_and_quotes_nothing(bedrock, operation, ask, code, expected, attempts):
    bedrock.fail(operation, code, times=math.inf)
    with pytest.raises(expected, match=f"{MODELS[operation]}.*{code}") as caught:
        ask()
    assert (caught.type, len(bedrock.calls)) == (expected, attempts)
    assert "Brindle" not in "".join(traceback.format_exception(caught.value))


def test_a_model_that_does_not_answer_is_left_at_the_deadline(bedrock, operation, ask):
    released = threading.Event()
    bedrock.handlers[operation] = lambda _: released.wait(60) and {}
    try:
        with pytest.raises(OutOfTime, match=f"waiting for .*{MODELS[operation]}"):
            ask(0.2)
    finally:
        released.set()


def test_a_batch_is_embedded_in_parallel(bedrock):
    together = threading.Barrier(len(TEXTS), timeout=30)
    embed = bedrock.handlers["InvokeModel"]

    def meet(call):
        together.wait()
        return embed(call)

    bedrock.handlers["InvokeModel"] = meet
    assert len(bedrock.embedder().embed_documents(TEXTS, Deadline.after(60))) == len(bedrock.calls) == len(TEXTS)


def test_a_failed_batch_stops_calling(bedrock):
    def refuse(call):
        raise Refusal("AccessDeniedException" if call.body["inputText"] == "0" else "ThrottlingException", "")

    bedrock.handlers["InvokeModel"] = refuse
    before = set(threading.enumerate())
    with pytest.raises(Misconfigured):
        bedrock.embedder().embed_documents([str(n) for n in range(500)], Deadline.after(600))
    callers = [thread for thread in set(threading.enumerate()) - before if thread.name.startswith("bedrock")]
    for thread in callers:
        thread.join(10)
    assert not any(thread.is_alive() for thread in callers)
    assert len({call.body["inputText"] for call in bedrock.calls}) <= calls.MAX_PARALLEL_CALLS + 1


@pytest.mark.parametrize("dimension", [256, 512, 1024])
def test_a_vector_has_the_dimension_asked_for(bedrock, dimension):
    assert bedrock.embedder(dimension=dimension).embed_query("owl", Deadline.after(60)).shape == (dimension,)


def test_a_dimension_that_titan_lacks_is_refused_at_once(bedrock):
    with pytest.raises(Misconfigured, match=r"256, 512, 1024.*not 384"):
        bedrock.embedder(dimension=384)


def test_a_vector_is_brought_to_unit_length(bedrock):
    bedrock.handlers["InvokeModel"] = lambda _: {"embedding": [3] * 1024}
    assert np.array_equal(bedrock.embedder().embed_query("owl", Deadline.after(60)), [1 / 32] * 1024)


@pytest.mark.parametrize(
    ("operation", "reply", "fault"),
    [
        ("InvokeModel", {}, "no embedding"),
        ("InvokeModel", {"embedding": [math.nan] * 1024}, "no embedding"),
        ("InvokeModel", {"embedding": [1] * 1536}, "1536 dimensions, not 1024"),
        ("InvokeModel", {"embedding": [0] * 1024}, "all zeros"),
        ("Rerank", {}, "every text"),
        ("Rerank", {"results": [{"index": 0, "relevanceScore": 1}] * 5}, "every text"),
        ("Rerank", {"results": [{"index": n, "relevanceScore": n} for n in range(5)]}, "from 0 to 1"),
    ],
)
def test_a_reply_that_makes_no_sense_is_never_passed_on(bedrock, operation, ask, reply, fault):
    bedrock.handlers[operation] = lambda _: reply
    with pytest.raises(Unavailable, match=f"{MODELS[operation]}.*{fault}"):
        ask()


def test_scores_keep_their_order_across_calls_and_pages(bedrock, monkeypatch):
    model = bedrock.reranker()
    whole = model.relevance("the owl's name", TEXTS, Deadline.after(60))
    monkeypatch.setattr(reranker, "TEXTS_PER_CALL", 3)
    bedrock.rerank_page_size = 2
    assert model.relevance("the owl's name", TEXTS, Deadline.after(60)) == whole
    assert len(bedrock.calls) == 1 + 3


@pytest.mark.parametrize(
    ("model", "region"),
    [(COHERE, "us-east-1"), (f"arn:aws:bedrock:eu-central-1::foundation-model/{COHERE}", "eu-central-1")],
)
def test_a_reranking_model_is_named_by_its_id_or_its_arn(bedrock, model, region):
    bedrock.reranker(model).relevance("owl", TEXTS, Deadline.after(60))
    sent = bedrock.calls[0].body["rerankingConfiguration"]["bedrockRerankingConfiguration"]["modelConfiguration"]
    assert sent == {"modelArn": f"arn:aws:bedrock:{region}::foundation-model/{COHERE}"}


def test_the_imitation_works_beside_moto(bedrock, aws, ask):
    assert create_table("main").due(0, 1, 1) == []
    assert ask()
    assert len(bedrock.calls) == 1
