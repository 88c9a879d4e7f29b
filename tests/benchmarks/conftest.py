"""An invented file in LoCoMo's format."""

import json

import pytest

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
