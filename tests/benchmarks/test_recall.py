"""The recall benchmark, on an invented file."""

import json

import pytest

from benchmarks import locomo, recall
from benchmarks.locomo import Question

SAMPLE = {
    "sample_id": "pottery",
    "conversation": {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [
            {"speaker": "Ines", "dia_id": "D1:1", "text": "I bought a kiln.", "blip_caption": "a brick oven"},
            {"speaker": "Omar", "dia_id": "D1:2", "text": "My sister moved to Porto."},
            {"speaker": "Ines", "dia_id": "D1:3", "text": "?!"},
        ],
        "session_2_date_time": "9:00 am on 1 June, 2023",
    },
    "observation": {"session_1_observation": {"Ines": [["Ines owns a kiln.", "D1:1"]]}},
    "qa": [
        {"question": "What did Ines buy?", "evidence": ["D1:1", "D9:9"], "category": 4},
        {"question": "Who moved, and who bought what?", "evidence": ["D1:1; D1:2"], "category": 1},
        {"question": "What did Omar buy?", "evidence": ["D1:1"], "category": 5},
        {"question": "What was never said?", "evidence": ["D9:9"], "category": 2},
    ],
}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "invented.json"
    path.write_text(json.dumps([SAMPLE]))
    return path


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
        return [{"unit": {"text": "abc", "source_turn_ids": [str(number)]}} for number in numbers]

    reply = {"results": hits(1, 1, 2, 3, 4, 5, 6, 7, 8, 9), "evidence": hits(2, 10, 11)}
    outcome = recall.judge(Question("?", 1, frozenset({"1", "10", "11", "12"})), reply)
    assert (outcome.recall, outcome.characters) == (0.5, 39)


def test_the_command_reports_by_category_and_leaves_no_store(file, start_server, capsys):
    server = start_server()
    recall.main([str(file), "--url", server.url, "--key", server.key])
    printed = capsys.readouterr().out
    assert "| Default settings | 1.000 | 1.000 | - | - | 1.000 |" in printed
    assert "| `enableRerank:false` | 1.000 |" in printed
    assert not any(isinstance(value, list) and value for value in server.call("ListMemoryStores").values())
