"""Every benchmark of search, each on a server of its own: recall, the replay, the ablation and speed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import ablation, locomo, recall, replay, speed
from benchmarks.calls import connected, scratch_store
from benchmarks.locomo import Conversation
from benchmarks.report import parser_for, progress
from benchmarks.serving import serving


def _recall(conversations: Sequence[Conversation], *, names: bool) -> str:
    with (
        TemporaryDirectory() as folder,
        serving(Path(folder)) as server,
        connected(server.url, server.key) as post,
        scratch_store(post) as store,
    ):
        recall.remember(store, conversations, names=names)
        return recall.table(recall.ask_in_modes(store, conversations))


def main() -> None:
    conversations = locomo.read(parser_for("benchmarks", __doc__).parse_args().file)
    for title, run in {
        "Recall": partial(_recall, conversations, names=False),
        "Recall, with speakers sent as `name`": partial(_recall, conversations, names=True),
        "Recall, with observations replayed as a model's extraction": partial(replay.run, conversations),
        "Ablation": partial(ablation.run, conversations),
        "Speed": partial(speed.run, conversations, speed.Sizes()),
    }.items():
        progress(title)
        print(f"## {title}\n\n{run()}\n", flush=True)


main()
