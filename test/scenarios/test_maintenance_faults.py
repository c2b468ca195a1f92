"""An error or a kill -9 at each step leaves the same rows, one output and no stray file."""

from contextlib import suppress

import psycopg
import pytest

from cluster import Cluster
from faults import Fault
from maintenance import (
    QUICK,
    contents,
    directories,
    filled,
    insert_each,
    location,
    on_disk,
    request,
    shown,
    wait_for,
    wait_for_state,
    wait_until_idle,
    wait_until_tidy,
)
from support import wait_until

PLACING = ["write_stripe", "place_before_rename", "place_after_rename"]
COMMITTING = ["commit_before_manifest", "commit_after_manifest"]
COMPACTING = ["compact_after_claim", "compact_merging", *PLACING]
PUBLISHING = ["compact_before_publish", "compact_before_commit"]
CLEANING = ["compact_after_commit", "clean_before_remove", "clean_after_remove"]
ACTIONS = ["error", "kill"]


@pytest.fixture(scope="module")
def server(installation):
    with Cluster(installation, QUICK) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def database(server):
    """One for the whole module, since recovery would have to make each new one again."""
    return server.create_database("faults")


@pytest.fixture
def db(database):
    with database.connect() as conn:
        filled(conn)
        conn.execute("DELETE FROM t WHERE id = 0")
    yield database
    with database.connect() as conn:
        path = location(conn)
        conn.execute("DROP TABLE t")
    wait_until(lambda: not path.exists(), "the table's directory to go")
    assert database.cluster.crashes() == []


ROWS = [(1, "v1"), (2, "v2")]


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("point", PLACING + COMMITTING)
def test_writer(db, conn, point, action):
    before = directories(conn)
    fault = Fault(db.cluster, point, action)
    with pytest.raises(psycopg.Error):
        conn.execute("UPDATE t SET v = 'lost'")
    fault.wait()

    conn = db.connect()
    wait_until_tidy(conn)
    assert (contents(conn), directories(conn)) == (ROWS, before)


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("point", COMPACTING + PUBLISHING + CLEANING)
def test_compaction(db, conn, point, action):
    conn.execute("BEGIN")
    id_ = request(conn, "minor")
    fault = Fault(db.cluster, point, action)
    with suppress(psycopg.OperationalError):
        conn.execute("COMMIT")
    fault.wait()

    conn = db.connect()
    assert contents(conn) == ROWS
    if action == "error" and point not in CLEANING:
        assert wait_for(conn, id_) == "failed"
        assert point in shown(conn, id_, "error")
        assert on_disk(conn) == directories(conn)
        id_ = request(conn, "minor")

    wait_for_state(conn, id_, "succeeded")
    wait_until_tidy(conn)
    assert directories(conn) == ["delete_delta_0000001_0000004", "delta_0000001_0000004"]
    assert contents(conn) == ROWS


@pytest.mark.parametrize("action", ACTIONS)
def test_initiator(db, conn, action):
    insert_each(conn, range(3, 10))
    # An initiator that these writes have woken could crash the server before ALTER commits.
    wait_until_idle(conn)
    fault = Fault(db.cluster, "initiate_before_commit", action)
    with suppress(psycopg.OperationalError):
        conn.execute("ALTER TABLE t SET (no_auto_compaction = false)")
    fault.wait()

    conn = db.connect()
    wait_until(lambda: on_disk(conn) == ["base_0000011"], "a compaction")
    assert len(contents(conn)) == 9


@pytest.mark.parametrize("action", ACTIONS)
def test_sweep(db, conn, action):
    conn.execute("BEGIN")
    filled(conn, "stillborn")
    path = location(conn, "stillborn")
    fault = Fault(db.cluster, "sweep_before_remove", action)
    db.cluster.kill_backend(conn.pid)
    wait_until(fault.fired, "the sweep")
    wait_until(lambda: not path.exists(), "the leftover to go")
    assert contents(db.connect()) == ROWS


def test_compaction_that_keeps_losing_its_worker_fails(db, conn):
    pause = Fault(db.cluster, "compact_merging", "pause")
    id_ = request(conn, "major")
    for _ in range(5):
        pid = pause.wait()
        pause = Fault(db.cluster, "compact_merging", "pause")
        conn.execute("SELECT pg_terminate_backend(%s)", [pid])
    with pause:
        assert wait_for(conn, id_) == "failed"
    assert shown(conn, id_, "error") == "its compactor was lost 5 times"
    assert on_disk(conn) == directories(conn)
