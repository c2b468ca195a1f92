"""Random histories get the model's answers.  LOCK_SEEDS=N plays more of them."""

import os
from collections import Counter

import pytest

import lock_model
from lock_histories import Generator, Server, answer

SEEDS = int(os.environ.get("LOCK_SEEDS", "12"))
STEPS = 150


def play(server, generator, after_step=lambda count: None):
    """Returns the steps, and leaves no lock or open transaction behind."""
    steps = []
    for step in generator.history(STEPS):
        steps.append(step)
        found = answer(server, step.call, step.arguments), server.states()
        if found != (step.answer, step.states):
            print(*(f"{s.call}{s.arguments} -> {s.answer}" for s in steps), sep="\n")
        assert found == (step.answer, step.states), step[:2]
        after_step(len(steps))
    for txn in generator.model.txns:
        answer(server, "abort_txn", [txn])
    for lock in generator.model.requests:
        server.unlock(lock)
    return steps


@pytest.mark.parametrize("matrix", ["hive3", "hive4"])
def test_histories_follow_the_model(make_cluster, matrix):
    conn = make_cluster({"acid_hive.lock_matrix": matrix}).connect()
    answers, passes = Counter(), 0
    for seed in range(SEEDS):
        generator = Generator(f"{matrix}_{seed}", matrix)
        answers.update(step.answer for step in play(Server(conn), generator))
        passes += generator.model.passes

    # The histories must reach the rules that they are here to test.
    assert passes > 0
    for rare in ("WAITING", lock_model.DEADLOCK, lock_model.WRITE_CONFLICT, lock_model.TXN_OPEN):
        assert answers[rare] > 0, rare


def test_a_restart_changes_no_answer(make_cluster):
    cluster = make_cluster()
    server = Server(cluster.connect())
    generator = Generator("restarts", "hive3")

    def restart_now_and_then(count):
        if count % 30 != 0:
            return
        # Waiting requests are not kept.  Withdrawing the newest first grants none of them.
        for lock, state in reversed(generator.model.states().items()):
            if state == "WAITING":
                assert server.unlock(lock) == generator.model.unlock(lock)
            else:
                assert server.check_lock(lock) == "ACQUIRED"
        cluster.restart()
        server.conn = cluster.connect()

    play(server, generator, restart_now_and_then)
