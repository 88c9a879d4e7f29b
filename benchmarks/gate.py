"""How often the write gate turns away a faithful fact, and how often it catches a misplaced one.

    python -m benchmarks.gate LOCOMO_FILE

The facts are the file's `observation` entries, which a model wrote. Each is judged against the turns that it cites,
and then against another turn by the same speaker: one from its own session, and one from any other.
As in a write of a whole session, the rest of that session is background.
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dreamstore.features.ingest.gate import CONTEXT_TURNS, DISTORTIONS, Fault, Statement, judge
from dreamstore.features.memories.facts import EffectiveTime

Place = tuple[str, int]


def sessions_of(conversation: dict[str, Any]) -> dict[str, dict[str, Statement]]:
    sessions = {}
    for name, turns in conversation.items():
        if isinstance(turns, list):
            moment = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            sessions[name] = {
                turn["dia_id"]: Statement(_content(turn), turn["speaker"], EffectiveTime.at(moment), "user")
                for turn in turns
            }
    return sessions


def verdicts(sample: dict[str, Any], chance: random.Random) -> Iterator[tuple[str, Fault | None]]:
    sessions = sessions_of(sample["conversation"])
    turns = {name: list(session.values()) for name, session in sessions.items()}
    places = {turn_id: (name, at) for name, session in sessions.items() for at, turn_id in enumerate(session)}

    def fault(fact: str, cited: list[Place]) -> Fault | None:
        context = [turn for name, at in cited for turn in turns[name][max(at - CONTEXT_TURNS, 0) : at]]
        return judge(fact, [turns[name][at] for name, at in cited], context, background=turns[cited[0][0]]).fault

    for by_speaker in sample["observation"].values():
        for speaker, facts in by_speaker.items():
            for fact, ids in facts:
                cited = [places[turn_id] for turn_id in re.findall(r"D\d+:\d+", str(ids)) if turn_id in places]
                if not cited:
                    continue
                yield "its own turns", fault(fact, cited)
                others = [
                    (n, at) for n, at in places.values() if turns[n][at].speaker == speaker and (n, at) not in cited
                ]
                for trial, near in (("a wrong turn, other session", False), ("a wrong turn, same session", True)):
                    if pool := [place for place in others if (place[0] == cited[0][0]) == near]:
                        yield trial, fault(fact, [chance.choice(pool)])


def _content(turn: dict[str, Any]) -> str:
    return f"{turn['text']} [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else str(turn["text"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    chance = random.Random(0)
    counts: dict[str, Counter[Fault | None]] = defaultdict(Counter)
    for sample in json.loads(parser.parse_args().file.read_text(encoding="utf-8")):
        for trial, fault in verdicts(sample, chance):
            counts[trial][fault] += 1
    for trial, faults in counts.items():
        total = faults.total()
        stopped, repaired = total - faults.pop(None, 0), sum(faults[fault] for fault in DISTORTIONS)
        print(f"Against {trial}: {stopped / total:.1%} of {total} facts stopped", end=" ")
        print(f"({(stopped - repaired) / total:.1%} rejected, {repaired / total:.1%} put in the speaker's words)")
        print(f"  {dict(faults.most_common())}")


if __name__ == "__main__":
    main()
