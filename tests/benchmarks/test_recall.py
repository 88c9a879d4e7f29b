"""The recall benchmark, on an invented file."""

from dataclasses import asdict

import pytest

from benchmarks import ablation, locomo, recall, replay, unrelated
from benchmarks.calls import Store, scope
from benchmarks.locomo import Question
from dreamstore.features.search.weights import WEIGHTS
from tests.support.api import STORE
from tests.support.faults import sqlite_only


def test_only_answerable_questions_and_evidence_that_names_a_turn_count(file):
    (conversation,) = locomo.read(file)
    assert [question.evidence for question in conversation.questions] == [{"D1:1"}, {"D1:1", "D1:2"}]
    assert conversation.sessions[0].turns[0].text == "I bought a kiln. [photo: a brick oven]"


def test_a_file_in_another_format_is_refused(file):
    file.write_text('[{"messages": []}]')
    with pytest.raises(SystemExit, match="not in LoCoMo's format"):
        locomo.read(file)


def test_the_first_ten_distinct_turns_count_and_results_come_before_evidence():
    def hits(*numbers):
        return [{"unit": {"text": "abc", "source_turn_ids": [str(number)]}, "score": number / 20} for number in numbers]

    reply = {"results": hits(1, 1, 2, 3, 4, 5, 6, 7, 8, 9), "evidence": hits(2, 10, 11)}
    outcome = recall.judge(Question("?", 1, frozenset({"1", "10", "11", "12"})), reply)
    assert (outcome.recall, outcome.characters, outcome.best_score) == (0.5, 39, 0.45)


def test_the_command_reports_by_category_and_leaves_no_store(file, start_server, capsys):
    server = start_server()
    recall.main([str(file), "--url", server.url, "--key", server.key])
    printed = capsys.readouterr().out
    assert "| Default settings | 1.000 | 1.000 | - | - | 1.000 |" in printed
    assert "| `enableRerank:false` | 1.000 |" in printed
    assert not any(isinstance(value, list) and value for value in server.call("ListMemoryStores").values())


@sqlite_only
def test_answered_and_unrelated_queries_are_counted_apart(file, service):
    conversations, store = locomo.read(file), Store(lambda operation, fields: service.call(operation, **fields), STORE)
    recall.remember(store, conversations)
    rows = unrelated.table(store, conversations, recall.ask_in_modes(store, conversations)).splitlines()[2:]
    assert [row.split(" | ")[3] == "0%" for row in rows] == [False, True, False, True]


def test_the_ablation_turns_off_every_weight_in_turn(file):
    assert {name for changes in ablation.VARIANTS.values() for name in changes} == set(asdict(WEIGHTS))
    rows = ablation.run(locomo.read(file)).splitlines()[2:]
    assert [row.split(" | ")[:2] for row in rows] == [[f"| {name}", "1.000"] for name in ablation.VARIANTS]


def test_the_replay_stores_the_observations_in_place_of_the_turns(file, start_server):
    conversations = locomo.read(file)
    with replay.scripted_endpoint(replay.Script(conversations)) as url:
        server = start_server(**replay.settings_for(url))
        server.call("CreateMemoryStore")
        recall.remember(Store(lambda operation, fields: server.call(operation, **fields), STORE), conversations)
    (memory,) = server.memories(scope=scope("pottery"))
    assert (memory["text"], memory["source_turn_ids"]) == ("Ines owns a kiln.", ["D1:1"])
