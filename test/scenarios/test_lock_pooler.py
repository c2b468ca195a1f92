"""Leases belong to their ids, not to a backend, so they work through a transaction pooler."""

import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from installation import SUPERUSER, as_server_user
from support import Connection, raises_sqlstate, wait_until

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
LOCK = "SELECT * FROM acid_hive.lock('EXCLUSIVE', 'd', 't', txn_id => %s, wait => %s)"

pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="pgbouncer is not installed")


@pytest.fixture
def pooled(db):
    """pooled() connects through PgBouncer, which deals transactions out to four backends."""
    directory = db.cluster.make_directory(f"pgbouncer_{db.name}")
    (directory / "users").write_text(f'"{SUPERUSER}" ""\n')
    (directory / "ini").write_text(
        f"[databases]\n{db.name} = host={db.cluster.host} port={db.cluster.port}\n"
        f"[pgbouncer]\nunix_socket_dir = {directory}\nlisten_port = 6432\n"
        f"auth_type = trust\nauth_file = {directory}/users\n"
        "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        "server_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n"
    )
    connections = []

    def listening():
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(directory / ".s.PGSQL.6432")) == 0

    def connect():
        address = psycopg.conninfo.make_conninfo(host=str(directory), port=6432, user=SUPERUSER)
        options = {"dbname": db.name, "autocommit": True, "prepare_threshold": None}
        connections.append(Connection.connect(address, **options))
        return connections[-1]

    with subprocess.Popen([*as_server_user(), PGBOUNCER, "-q", directory / "ini"]) as pooler:
        try:
            wait_until(listening, "PgBouncer to start")
            yield connect
        finally:
            for connection in connections:
                connection.close()
            pooler.kill()


def test_clients_of_one_backend_exclude_each_other(pooled):
    first, second = pooled(), pooled()
    held, state = first.row(LOCK, [None, "0"])
    assert state == "ACQUIRED"
    assert first.value("SELECT pg_backend_pid()") == second.value("SELECT pg_backend_pid()")
    queued, state = second.row(LOCK, [None, "50 ms"])
    assert state == "WAITING"
    assert first.value("SELECT acid_hive.unlock(%s)", [held])
    assert second.value("SELECT acid_hive.check_lock(%s)", [queued]) == "ACQUIRED"


def test_a_transaction_outlives_the_backends_that_served_it(pooled, conn):
    def on_a_new_backend(query, *arguments):
        with pooled() as client:
            result = client.row(query, arguments)
            pid = client.value("SELECT pg_backend_pid()")
        assert conn.value("SELECT pg_terminate_backend(%s, 10000)", [pid])
        return result

    (txn,) = on_a_new_backend("SELECT acid_hive.open_txn()")
    lock, _ = on_a_new_backend(LOCK, txn, "0")
    on_a_new_backend("SELECT acid_hive.heartbeat(%s)", txn)
    assert on_a_new_backend("SELECT acid_hive.check_lock(%s)", lock) == ("ACQUIRED",)
    on_a_new_backend("SELECT acid_hive.commit_txn(%s)", txn)
    assert conn.value("SELECT acid_hive.txn_status(%s)", [txn]) == "COMMITTED"
    with raises_sqlstate("LK001"):
        conn.execute("SELECT acid_hive.check_lock(%s)", [lock])


def test_more_clients_than_backends_guard_a_counter(pooled, conn):
    clients, turns = 8, 10
    conn.execute("CREATE TABLE counter AS SELECT 0 AS n, 0::bigint AS token")

    def take_turns(client):
        backends = set()
        for _ in range(turns):
            # Short waits: a waiter occupies a backend that the holder may need.
            lock, state = client.row(LOCK, [None, "10 ms"])
            while state == "WAITING":
                state = client.value("SELECT acid_hive.check_lock(%s, '10 ms')", [lock])
            n, token, backend = client.row("SELECT n, token, pg_backend_pid() FROM counter")
            assert lock > token
            client.execute("UPDATE counter SET n = %s, token = %s", [n + 1, lock])
            assert client.value("SELECT acid_hive.unlock(%s)", [lock])
            backends.add(backend)
        return backends

    with ThreadPoolExecutor(clients) as pool:
        backends = list(pool.map(take_turns, [pooled() for _ in range(clients)]))
    assert conn.value("SELECT n FROM counter") == clients * turns
    assert max(map(len, backends)) > 1


def test_no_advisory_key_is_used(pooled):
    client = pooled()
    with client.transaction():
        lock, _ = client.row(LOCK, [None, "0"])
        client.execute("SELECT acid_hive.fence(%s), acid_hive.acquire_mutex('/m')", [lock])
        assert client.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == 0
