"""What the endpoint accepts, from whom, and at what cost."""

import resource
import socket
import ssl
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from endpoint import Endpoint
from lake import METHODS, Client, Lake, Refused, backend, errors, framing, lock, memory, structs
from locking import connect_as_new_role
from support import HarnessError, raises_sqlstate

STRING, STRUCT, LIST = 11, 12, 15
CALL, REPLY, EXCEPTION, ONEWAY = 1, 2, 3, 4
UNKNOWN_METHOD, PROTOCOL_ERROR = 1, 7


@pytest.fixture(scope="module")
def lake(server):
    with Lake(server.create_database("lake_server")) as started:
        yield started


def header(name, kind=CALL):
    return struct.pack(f">HHi{len(name)}si", 0x8001, kind, len(name), name.encode(), 5)


def field(code, number=1):
    return struct.pack(">bh", code, number)


def dial(lake):
    return socket.create_connection(("127.0.0.1", lake.endpoint.port), timeout=60)


def error_in(message):
    assert (message.kind, message.sequence) == (EXCEPTION, 5)
    return message.decode(structs.ApplicationError)


def test_the_connection_outlives_calls_that_are_not_understood(lake):
    structs_for_names = field(LIST, 2) + struct.pack(">bi", STRUCT, 1) + b"\0"
    with dial(lake) as stream:
        stream.sendall(header("get_partitions_by_expr") + field(STRUCT) + b"\0\0")
        stream.sendall(header("shutdown", ONEWAY) + b"\0")
        stream.sendall(header("set_ugi") + structs_for_names + b"\0")
        for byte in header("get_all_databases") + b"\0":
            stream.sendall(bytes([byte]))
        replies = framing.Reader(stream)
        assert error_in(replies.read(60)).type == UNKNOWN_METHOD
        assert error_in(replies.read(60)).type == PROTOCOL_ERROR
        assert replies.read(60).kind == REPLY


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (field(STRING) + struct.pack(">i", 2**30), "longer than"),
        (field(STRING) + struct.pack(">i", -1), "longer than"),
        (field(LIST) + struct.pack(">bi", STRUCT, 2**31 - 1), "values"),
        (field(STRUCT) * 1000, "nested"),
        (field(LIST) + struct.pack(">bi", LIST, 1) * 1000, "nested"),
        (field(99), "unknown type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_before_its_end(lake, body, reason):
    with dial(lake) as stream:
        stream.sendall(header("get_database") + body)
        replies = framing.Reader(stream)
        assert reason in error_in(replies.read(60)).message
        assert replies.read(60) is None
    assert "default" in lake.call("get_all_databases")


def test_other_protocols_are_refused(lake):
    for start in (b"GET / HTTP/1.1\r\n", b"\x82", b"\0\0\0\x20" + header("get_database")):
        with dial(lake) as stream:
            stream.sendall(start)
            assert stream.recv(1) == b""


def test_a_message_that_stalls_is_refused(monkeypatch):
    monkeypatch.setattr(framing, "GRACE_SECONDS", 0.01)
    sender, receiver = socket.socketpair()
    with sender, receiver, pytest.raises(framing.Malformed, match="too slowly"):
        sender.sendall(header("get_database"))
        framing.Reader(receiver).read()


def test_long_messages_and_answers_wait_for_memory(lake, monkeypatch):
    monkeypatch.setattr(memory, "LIMIT_BYTES", 0)
    monkeypatch.setattr(framing, "GRACE_SECONDS", 0.2)
    pool = backend.Pool(lake.sql.info.dsn, 1)

    def receive(values):
        sender, receiver = socket.socketpair()
        with sender, receiver, memory.accounted():
            structs_of = field(LIST) + struct.pack(">bi", STRUCT, values)
            sender.sendall(header("get_database") + structs_of + bytes(values + 1))
            return framing.Reader(receiver).read().name

    def fetch(length):
        with memory.accounted():
            return len(pool.rows("SELECT repeat('x', %s)", [length])[0][0])

    with ThreadPoolExecutor() as threads:
        with memory.accounted():
            assert memory.take(1 << 20, 0)
            long_answer = threads.submit(fetch, 100_000)
            assert threads.submit(fetch, 100).result() == 100
            assert threads.submit(receive, 100).result() == "get_database"
            with pytest.raises(framing.Malformed, match="too many long messages"):
                threads.submit(receive, 5000).result()
            assert not long_answer.done()
        assert long_answer.result() == 100_000
    assert receive(5000) == "get_database"


def test_it_runs_no_function_of_a_users(lake):
    lake.sql.execute(
        """CREATE FUNCTION unnest(text[]) RETURNS SETOF text
               LANGUAGE sql AS 'SELECT current_setting(''trap'')'"""
    )
    assert lake.call("get_table_names_by_filter", db="default", filter="") == []


def test_every_method_copes_without_its_arguments(lake):
    for name in METHODS:
        try:
            lake.call(name)
        except (errors.Failure, Refused) as error:
            assert "Internal error" not in str(error), lake.endpoint.log()


def test_idle_connections_cost_no_backends(lake):
    backends = "SELECT count(*) FROM pg_stat_activity WHERE usename = %s"
    before = lake.sql.value(backends, [lake.role])
    # This process may have the usual limit of 1,024 open files.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    clients = [Client("127.0.0.1", lake.endpoint.port) for _ in range(1000)]
    for client in clients[::20]:
        assert client.call("get_database", db="default").name == "default"
    assert lake.sql.value(backends, [lake.role]) == before
    for client in clients:
        client.close()


def test_beyond_loopback_it_needs_certificates_or_a_flag(lake):
    # With no such database, it could not serve that address even if it did not refuse.
    environment = lake.environment | {"PGDATABASE": "none"}
    with pytest.raises(HarnessError, match="--allow-unauthenticated"):
        Endpoint(environment, "--host", "0.0.0.0").__enter__()


def test_client_certificates(lake, tmp_path):
    def certificate(name):
        path = tmp_path / name
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", f"{path}.key", "-out", path]
        subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
        return path

    def databases(port, shown):
        tls = ssl.create_default_context(cafile=own)
        if shown:
            tls.load_cert_chain(shown, f"{shown}.key")
        with closing(Client("127.0.0.1", port, tls)) as client:
            return client.call("get_all_databases")

    own, friend, stranger = map(certificate, ["own", "friend", "stranger"])
    options = ["--tls-cert", own, "--tls-key", f"{own}.key", "--tls-ca", friend]
    with Endpoint(lake.environment, *options) as endpoint:
        for shown in (None, stranger):
            with pytest.raises(OSError):
                databases(endpoint.port, shown)
        assert "default" in databases(endpoint.port, friend)


def test_a_role_has_only_its_databases(lake):
    for db in ("mine", "theirs"):
        lake.create_database(db)
        lake.create_table(db, "t")
    lake.sql.execute("SELECT acid_hive.grant_access(%s, databases => '{mine}')", [lake.role])
    try:
        assert lake.call("get_all_databases") == ["mine"]
        with pytest.raises(errors.NoSuchObject):
            lake.call("get_table", db="theirs", table="t")
        with pytest.raises(errors.Meta, match="permission denied"):
            lake.call("drop_table", db="theirs", table="t")
        moved = lake.call("get_table", db="mine", table="t")
        moved.dbName, moved.tableName = "theirs", "u"
        with pytest.raises(errors.Meta, match="permission denied"):
            lake.call("alter_table", db="mine", table="t", definition=moved)
        with pytest.raises(Refused):
            lock(lake.client, "theirs", "t")
    finally:
        lake.sql.execute("SELECT acid_hive.grant_access(%s)", [lake.role])

    outsider = connect_as_new_role(lake.database, access=False)
    assert outsider.rows("TABLE acid_hive.lake_tables") == []
    for query in (
        "TABLE acid_hive.stored_lake_tables",
        "SELECT acid_hive.drop_lake_table('mine', 't')",
    ):
        with raises_sqlstate("42501"):
            outsider.execute(query)


def test_it_says_what_to_install(lake):
    without_thrift = (
        "import sys, runpy; sys.modules['thrift'] = None; runpy.run_module('acid_hive')"
    )
    finished = subprocess.run(
        [sys.executable, "-c", without_thrift, "metastore"],
        env=lake.environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert finished.returncode == 1 and "acid-hive[metastore]" in finished.stderr
