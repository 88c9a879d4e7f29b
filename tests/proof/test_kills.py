"""The long run's workload and checks, with a few kills."""

from tests.proof import kills


def test_a_server_killed_amid_mixed_writes_keeps_every_promise(tmp_path):
    acknowledged, _ = kills.run(tmp_path / "data", kills=2, seed=1)

    assert acknowledged["AddMemories"] > 0
