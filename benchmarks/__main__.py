"""Every benchmark of search, each on a server of its own: recall, the replay, the ablation and speed."""

from functools import partial

from benchmarks import ablation, locomo, replay, speed
from benchmarks.report import parser_for, progress
from benchmarks.serving import recall_on_own_server


def main() -> None:
    conversations = locomo.read(parser_for("benchmarks", __doc__).parse_args().file)
    for title, run in {
        "Recall": partial(recall_on_own_server, conversations, {}, names=False),
        "Recall, with speakers sent as `name`": partial(recall_on_own_server, conversations, {}, names=True),
        "Recall, with observations replayed as a model's extraction": partial(replay.run, conversations),
        "Ablation": partial(ablation.run, conversations),
        "Speed": partial(speed.run, conversations, speed.Sizes()),
    }.items():
        progress(title)
        print(f"## {title}\n\n{run()}\n", flush=True)


main()
