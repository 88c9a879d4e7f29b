"""How often the write gate turns away a faithful fact, and how often it catches a misplaced one.

    python -m benchmarks.gate LOCOMO_FILE

The facts are the file's `observation` entries, which a model wrote. Each goes through the gate as if a model had drawn
it from a write of one whole session. It cites its own turns, and then another turn by the same speaker: one from its
own session, and one from any other.
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dreamstore.core.scope import Scope
from dreamstore.features.ingest.candidates import Rejection
from dreamstore.features.ingest.extraction import Extracted
from dreamstore.features.ingest.screening import Passage
from dreamstore.features.ingest.vetting import Vetting
from dreamstore.features.memories.rows import Message

OUTCOMES = ("rejected", "put in the speaker's words", "stored under its own turn", "stored under a wrong turn")


def sessions_of(conversation: dict[str, Any]) -> dict[str, list[Passage]]:
    sessions = {}
    for name, turns in conversation.items():
        if isinstance(turns, list):
            moment = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            sessions[name] = [_passage(turn, number, moment) for number, turn in enumerate(turns)]
    return sessions


def outcome(fact: str, session: Sequence[Passage], cited: Sequence[int], own_ids: Sequence[str]) -> str:
    vetted = Vetting(session, (), ()).vet(Extracted(text=fact, sources=[at + 1 for at in cited]))
    if isinstance(vetted, Rejection):
        return OUTCOMES[0]
    if vetted.repair not in (None, "wrong_source"):
        return OUTCOMES[1]
    return OUTCOMES[2] if any(passage.message.message_id in own_ids for passage in vetted.passages) else OUTCOMES[3]


def outcomes(sample: dict[str, Any], chance: random.Random) -> Iterator[tuple[str, str]]:
    sessions = sessions_of(sample["conversation"])
    places = {turn.message.message_id: (name, at) for name, turns in sessions.items() for at, turn in enumerate(turns)}
    for by_speaker in sample["observation"].values():
        for speaker, facts in by_speaker.items():
            spoken = [(name, at) for name, at in places.values() if sessions[name][at].message.speaker == speaker]
            for fact, given in facts:
                ids = [turn_id for turn_id in re.findall(r"D\d+:\d+", str(given)) if turn_id in places]
                if not ids:
                    continue
                own = [places[turn_id] for turn_id in ids]
                home = own[0][0]
                yield "its own turns", outcome(fact, sessions[home], [at for name, at in own if name == home], ids)
                for trial, near in (("a wrong turn, other session", False), ("a wrong turn, same session", True)):
                    if pool := [place for place in spoken if place not in own and (place[0] == home) == near]:
                        name, at = chance.choice(pool)
                        yield trial, outcome(fact, sessions[name], [at], ids)


def _passage(turn: dict[str, Any], number: int, moment: datetime) -> Passage:
    text = f"{turn['text']} [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else turn["text"]
    message = Message(
        store="benchmark",
        scope=Scope("app", "tenant", "agent", "run"),
        epoch=0,
        number=number,
        message_id=turn["dia_id"],
        role="user",
        name=turn["speaker"],
        content=text,
        timestamp=moment.isoformat(),
        metadata={},
    )
    return Passage(message, 0, text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    chance = random.Random(0)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sample in json.loads(parser.parse_args().file.read_text(encoding="utf-8")):
        for trial, result in outcomes(sample, chance):
            counts[trial][result] += 1
    for trial, results in counts.items():
        shares = ", ".join(f"{results[name] / results.total():.1%} {name}" for name in OUTCOMES)
        print(f"Citing {trial}, of {results.total()} facts: {shares}")


if __name__ == "__main__":
    main()
