"""Every benchmark of search: speed, recall on both kinds of storage, the replay and the ablation."""

from functools import partial

from benchmarks import ablation, emulated, locomo, replay, speed
from benchmarks.report import parser_for, progress
from benchmarks.serving import recall_on_own_server


def main() -> None:
    parser = parser_for("benchmarks", __doc__)
    speed.add_options(parser)
    given = parser.parse_args()
    conversations = locomo.read(given.file)
    for title, run in {
        "Speed": partial(speed.run, conversations, given.sizes, given.keep),  # First, before the others add load.
        "Recall": partial(recall_on_own_server, conversations, {}),
        "Recall, on DynamoDB's adapter and OpenSearch": partial(emulated.run, conversations),
        "Recall, with observations replayed as a model's extraction": partial(replay.run, conversations),
        "Ablation": partial(ablation.run, conversations),
    }.items():
        progress(title)
        print(f"## {title}\n\n{run()}\n", flush=True)


main()
