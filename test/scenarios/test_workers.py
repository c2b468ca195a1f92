"""The workers as citizens of a server that has other things to do."""

import re
import time
from pathlib import Path

import pytest

from faults import Fault
from installation import as_server_user
from maintenance import (
    QUICK,
    compact,
    contents,
    directories,
    filled,
    on_disk,
    request,
    shown,
    wait_for,
    wait_for_reason,
    wait_for_state,
    wait_until_idle,
)
from support import Background, wait_until

OURS = "SELECT backend_type, pid FROM pg_stat_activity WHERE backend_type LIKE 'acid_hive%'"


def launcher_pid(conn):
    return wait_until(lambda: dict(conn.rows(OURS)).get("acid_hive launcher"), "the launcher")


def times_woken(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1])


def test_nothing_runs_when_idle(make_cluster):
    intervals = {
        f"acid_hive.{each}_interval": "20ms" for each in ("initiator", "cleaner", "reaper")
    }
    conn = make_cluster(intervals).connect()
    filled(conn, deltas=11, auto=True)
    wait_until(lambda: on_disk(conn) == ["base_0000011"], "a compaction")
    wait_until_idle(conn)
    wait_until(lambda: len(conn.rows(OURS)) == 1, "the workers to exit")

    pid = launcher_pid(conn)

    def sleeps_through_reads():
        before = times_woken(pid)
        for _ in range(10):
            assert len(contents(conn)) == 11
            time.sleep(0.05)
        return times_woken(pid) == before

    # It has yet to hear that the last worker has exited.
    wait_until(sleeps_through_reads, "the launcher to sleep", 10)
    assert conn.rows("SELECT worker, state FROM acid_hive.show_workers") == [
        ("launcher", "running")
    ]


def test_restart_finds_the_work_of_ten_databases(make_cluster):
    asleep = {"acid_hive.compactor_workers": 0, "acid_hive.initiator_on": False}
    cluster = make_cluster({**asleep, **QUICK}, extension=False)
    databases = [cluster.create_database(f"d{number}") for number in range(10)]
    for database in databases:
        conn = database.connect()
        filled(conn, deltas=2, auto=True, delta_num_threshold=1)
        filled(conn, "u", deltas=2)
        request(conn, "major", "u")

    cluster.restart(dict.fromkeys(asleep))
    for database in databases:
        conn = database.connect()
        wait_until(lambda c=conn: on_disk(c) == on_disk(c, "u") == ["base_0000002"], database.name)
    assert "background worker slot" not in cluster.log()


def test_one_spare_process_is_enough(make_cluster):
    cluster = make_cluster(
        {"max_worker_processes": 2, "max_logical_replication_workers": 0, **QUICK}
    )
    conn = cluster.connect()
    filled(conn)
    filled(conn, "u")
    with Fault(cluster, "compact_merging", "pause") as pause:
        first = request(conn, "major")
        pause.wait()
        second = request(conn, "major", "u")
        wait_for_reason(conn, second, "max_worker_processes")
    wait_for_state(conn, first, "succeeded")
    wait_for_state(conn, second, "succeeded")
    assert cluster.log().count("waiting for a free background worker slot") == 1


@pytest.mark.parametrize(
    ("statement", "survivor"),
    [
        ("DROP DATABASE busy", None),
        ("SET ROLE busy_owner; DROP DATABASE busy WITH (FORCE)", None),
        ("ALTER DATABASE busy RENAME TO other", "other"),
    ],
)
def test_steps_aside_for_database_ddl(db, statement, survivor):
    admin = db.cluster.connect()
    conn = db.cluster.create_database("busy").connect()
    admin.execute("CREATE ROLE busy_owner; ALTER DATABASE busy OWNER TO busy_owner")
    try:
        filled(conn)
        with Fault(db.cluster, "compact_merging", "pause") as pause:
            id_ = request(conn, "major")
            pause.wait()
            pid = conn.pid
            conn.close()
            alive = "SELECT FROM pg_stat_activity WHERE pid = %s"
            wait_until(lambda: not admin.rows(alive, [pid]), "our own backend to exit")
            for each in statement.split(";"):
                admin.execute(each)
        if survivor:
            with db.cluster.connect(survivor) as conn:
                assert wait_for(conn, id_) == "compacted"
    finally:
        admin.execute("RESET ROLE")
        for name in ("busy", "other"):
            admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        admin.execute("DROP ROLE busy_owner")


def test_steps_aside_for_a_template_copy(make_cluster):
    cluster = make_cluster(extension=False)
    cluster.create_database("model")
    with Fault(cluster, "clean_before_commit", "pause") as pause:
        cluster.restart()
        pause.wait()
        cluster.connect().execute("CREATE DATABASE copy TEMPLATE model")

    conn = cluster.connect("copy")
    filled(conn)
    compact(conn, "major")


def test_steps_aside_for_drop_extension(db, conn):
    filled(conn)
    with Fault(db.cluster, "compact_merging", "pause") as pause:
        request(conn, "major")
        pause.wait()
        conn.execute("DROP EXTENSION acid_hive CASCADE")
    here = OURS + " AND datname = current_database()"
    wait_until(lambda: conn.rows(here) == [], "the workers to leave")


def test_terminated_and_hung_processes_are_replaced(make_cluster):
    cluster = make_cluster(QUICK)
    conn = cluster.connect()
    filled(conn)
    with Fault(cluster, "compact_merging", "pause") as first:
        id_ = request(conn, "major")
        first.wait()
        launcher = launcher_pid(conn)
        conn.execute("SELECT pg_terminate_backend(%s, 10000)", [launcher])
        with Fault(cluster, "compact_merging", "pause") as second:
            conn.execute("SELECT pg_terminate_backend(%s)", [first.pid])
            assert second.wait() == shown(conn, id_, "worker_pid") != first.pid
            assert launcher_pid(conn) != launcher

            cluster.reload({"acid_hive.compactor_timeout": "1s"})
            wait_for_state(conn, id_, "succeeded")
    assert on_disk(conn) == ["base_0000003"]


@pytest.mark.parametrize("mode", ["smart", "fast"])
def test_shutdown_during_a_wait_for_a_synchronous_standby(make_cluster, mode):
    cluster = make_cluster(QUICK)
    conn = cluster.connect()
    filled(conn)
    with Fault(cluster, "compact_before_publish", "pause") as pause:
        id_ = request(conn, "major")
        pid = pause.wait()
        cluster.reload({"synchronous_standby_names": "absent"})
        # Commits wait only once the checkpointer has read that setting.
        conn.execute("CHECKPOINT")
    waiting = "SELECT FROM pg_stat_activity WHERE pid = %s AND wait_event = 'SyncRep'"
    wait_until(lambda: conn.rows(waiting, [pid]), "the wait for the standby")
    conn.close()

    cluster.restart({"synchronous_standby_names": None}, mode)
    wait_for_state(cluster.connect(), id_, "succeeded")


def test_standby_runs_no_worker_until_it_is_promoted(make_cluster):
    primary = make_cluster({"acid_hive.compactor_workers": 0, **QUICK})
    conn = primary.connect()
    filled(conn)
    id_ = request(conn, "major")
    standby = primary.standby({"acid_hive.compactor_workers": None})
    primary.wait_for_replay(standby)

    conn = standby.connect()
    assert conn.rows(OURS) == []
    assert shown(conn, id_, "waiting_for") == "the launcher, which is not running"
    assert conn.value("SELECT deltas FROM acid_hive.table_health") == 3
    standby.promote()
    wait_for_state(conn, id_, "succeeded")


def test_no_launcher_during_pg_upgrade(make_cluster):
    cluster = make_cluster()
    cluster.stop()
    pg_ctl = [*as_server_user(), cluster.installation.bindir / "pg_ctl", "-D", cluster.data_dir]
    cluster.run(*pg_ctl, "--options=-b", "--log", cluster.log_path, "start", cwd=cluster.directory)
    try:
        conn = cluster.connect()
        for _ in range(10):
            assert conn.rows(OURS) == []
            time.sleep(0.05)
    finally:
        cluster.run(*pg_ctl, "stop", cwd=cluster.directory)


def test_database_settings_do_not_hinder_workers(db, conn):
    filled(conn)
    for setting in (
        "default_transaction_read_only = on",
        "default_transaction_isolation = serializable",
        "statement_timeout = 1",
        "search_path = ''",
    ):
        conn.execute(f"ALTER DATABASE {db.name} SET {setting}")
    compact(conn, "major")
    assert directories(conn) == ["base_0000003"]


def test_busy_worker_answers_barriers(db, conn):
    filled(conn)
    admin = db.cluster.connect()
    admin.execute("CREATE DATABASE bystander")
    with Fault(db.cluster, "compact_merging", "pause") as pause:
        id_ = request(conn, "major")
        pid = pause.wait()
        Background(admin, "DROP DATABASE bystander").result()
        assert shown(conn, id_, "worker_pid") == pid


def test_reaper_clears_what_has_expired(make_cluster):
    cluster = make_cluster({"acid_hive.reaper_interval": "100ms"})
    conn = cluster.connect()
    wait_until_idle(conn)
    with Fault(cluster, "reap_before_commit", "error") as fault:
        conn.execute("SELECT acid_hive.lock('EXCLUSIVE', 'd', 't', ttl => '1s')")
        fault.wait()
    left = "SELECT count(*) FROM acid_hive.show_locks"
    wait_until(lambda: conn.value(left) == 0, "the reaper")
