"""What every adapter of the Embedder and Reranker ports must do."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dreamstore.core.deadline import Deadline
from dreamstore.core.errors import OutOfTime

QUERY = "Which pet does Maria have?"
TEXTS = ["The invoice is due on Friday.", "Maria adopted a grey cat.", "Rain is expected in the north all week."]
ODD_TEXTS = {
    "empty": "",
    "blank": " \n",
    "control characters": "\x00\x01",
    "half a surrogate pair": "cat \ud83d",
    "other scripts": "猫 🙂 قطة",
    "markup": '[SEP] "}{ \\',
    "very long": "cat " * 100_000,
    "very long in bytes": "🙂 猫" * 100_000,
}


@pytest.fixture(params=["onnx", "bedrock"])
def any_embedder(request, embedder):
    return embedder if request.param == "onnx" else request.getfixturevalue("bedrock").embedder()


@pytest.fixture(params=["onnx", "bedrock"])
def any_reranker(request, reranker):
    return reranker if request.param == "onnx" else request.getfixturevalue("bedrock").reranker()


@pytest.fixture
def deadline():
    return Deadline.after(120)


def assert_in_space(vector, space):
    assert (vector.shape, vector.dtype) == ((space.dimension,), np.float32)
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)


def test_a_query_lies_nearest_the_text_that_answers_it(any_embedder, deadline):
    query = any_embedder.embed_query(QUERY, deadline)
    cosines = [float(vector @ query) for vector in any_embedder.embed_documents(TEXTS, deadline)]
    assert cosines[1] > 0.5
    assert max(cosines[0], cosines[2]) < 0.2


@pytest.mark.parametrize("case", ODD_TEXTS)
def test_any_text_has_a_unit_vector(any_embedder, deadline, case):
    assert_in_space(any_embedder.embed_query(ODD_TEXTS[case], deadline), any_embedder.space)
    assert_in_space(any_embedder.embed_documents([ODD_TEXTS[case], "a"], deadline)[0], any_embedder.space)


def test_text_past_the_window_is_cut_off(any_embedder, deadline):
    one, other = any_embedder.embed_documents([ODD_TEXTS["very long"] + end for end in TEXTS[:2]], deadline)
    assert np.array_equal(one, other)


def test_a_vector_does_not_depend_on_its_batch(any_embedder, deadline):
    texts = [f"{text} " * times for times in range(1, 8) for text in TEXTS]
    alone = [any_embedder.embed_documents([text], deadline)[0] for text in texts]
    assert np.array_equal(any_embedder.embed_documents(texts, deadline), alone)


def test_the_text_that_answers_a_query_is_the_most_relevant(any_reranker, deadline):
    scores = any_reranker.relevance(QUERY, TEXTS, deadline)
    assert scores[1] > 0.5
    assert max(scores[0], scores[2]) < 0.1


@pytest.mark.parametrize("case", ODD_TEXTS)
def test_any_pair_has_a_score_from_0_to_1(any_reranker, deadline, case):
    odd = ODD_TEXTS[case]
    scores = any_reranker.relevance(QUERY, [odd], deadline) + any_reranker.relevance(odd, [TEXTS[0], odd], deadline)
    assert [type(score) is float and 0 <= score <= 1 for score in scores] == [True] * 3


def test_a_score_does_not_depend_on_its_batch(any_reranker, deadline):
    texts = [f"{text} " * times for times in (1, 5, 1) for text in TEXTS]
    alone = [any_reranker.relevance(QUERY, [text], deadline)[0] for text in texts]
    assert any_reranker.relevance(QUERY, texts, deadline) == alone


def test_no_texts_give_no_vectors(any_embedder, deadline):
    assert any_embedder.embed_documents([], deadline) == []


def test_no_texts_give_no_scores(any_reranker, deadline):
    assert any_reranker.relevance(QUERY, [], deadline) == []


def test_threads_may_share_an_embedder(any_embedder, deadline):
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda text: any_embedder.embed_query(text, deadline), TEXTS * 4))
    assert np.array_equal(found, [any_embedder.embed_query(text, deadline) for text in TEXTS] * 4)


def test_threads_may_share_a_reranker(any_reranker, deadline):
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda query: any_reranker.relevance(query, TEXTS, deadline), TEXTS * 4))
    assert found == [any_reranker.relevance(query, TEXTS, deadline) for query in TEXTS] * 4


def test_nothing_is_embedded_past_the_deadline(any_embedder):
    with pytest.raises(OutOfTime):
        any_embedder.embed_documents(TEXTS, Deadline.after(0))
    with pytest.raises(OutOfTime):
        any_embedder.embed_query(QUERY, Deadline.after(0))


def test_nothing_is_scored_past_the_deadline(any_reranker):
    with pytest.raises(OutOfTime):
        any_reranker.relevance(QUERY, TEXTS, Deadline.after(0))
