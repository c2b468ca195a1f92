"""pg_upgrade and acid_hive_upgrade.  NEW_PG_CONFIG names a later PostgreSQL to upgrade to."""

import os
import re
import shutil

import pytest

from belongings import Belongings
from installation import Installation, as_server_user
from maintenance import (
    QUICK,
    compact,
    contents,
    filled,
    location,
    request,
    wait_for,
    wait_for_reason,
    wait_for_state,
    wait_until_tidy,
)
from support import Cluster, raises_sqlstate, wait_until

MISSING = r'WARNING:  files of table "public\.(\w+)" in database "postgres" are missing'


@pytest.fixture(scope="session")
def new_installation(installation):
    program = os.environ.get("NEW_PG_CONFIG")
    return Installation("test", program).prepare() if program else installation


@pytest.fixture
def old(make_cluster):
    return make_cluster(QUICK)


@pytest.fixture
def new(new_installation):
    cluster = Cluster(new_installation, QUICK)
    yield cluster
    crashes = cluster.crashes()
    cluster.destroy()
    assert not crashes


def run_program(cluster, name, *arguments):
    program = cluster.installation.bindir / name
    return cluster.run(*as_server_user(), program, *arguments, cwd=cluster.directory, check=False)


def give_own_identifier(cluster):
    """Clusters from the same template have the same."""
    conf = cluster.data_dir / "postgresql.conf"
    settings = conf.read_text()
    shutil.rmtree(cluster.data_dir)
    options = ["--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
    assert run_program(cluster, "initdb", *options, cluster.data_dir).returncode == 0
    conf.write_text(settings)
    cluster.configure({})


def pg_upgrade(old, new, *options):
    old.stop()
    if old.installation.major < 18 <= new.installation.major:
        run_program(new, "pg_checksums", "--disable", "--no-sync", new.data_dir)
    where = ["-b", old.installation.bindir, "-d", old.data_dir, "-D", new.data_dir]
    done = run_program(new, "pg_upgrade", "--no-sync", "--retain", *where, *options)
    (log,) = new.data_dir.glob("pg_upgrade_output.d/*/log/pg_upgrade_server.log")
    text = log.read_text()
    assert done.returncode == 0, done.stdout[-500:] + done.stderr + text[-4000:]
    assert not re.findall(r".*(?:WARNING|ERROR|acid_hive launcher).*", text)


def bring_files(old, new, *options):
    """Returns how many."""
    done = run_program(new, "acid_hive_upgrade", "-N", *options, old.data_dir, new.data_dir)
    assert (done.returncode, done.stderr) == (0, "")
    return int(done.stdout.split()[0])


def refusal(old, new):
    before = warehouse_files(new)
    done = run_program(new, "acid_hive_upgrade", old.data_dir, new.data_dir)
    assert done.returncode == 1
    assert warehouse_files(new) == before
    return done.stderr


def warehouse_files(cluster):
    """Each file's inode."""
    top = cluster.data_dir / "acid_hive"
    return {path.relative_to(top): path.stat().st_ino for path in top.rglob("*") if path.is_file()}


def test_link_mode_with_a_shared_warehouse(old, new):
    give_own_identifier(new)
    conn, other = old.connect(), old.create_database("other").connect()
    lake = {"acid_hive.warehouse": str(old.make_directory("lake"))}
    old.reload(lake)
    filled(conn, "shared")
    filled(other, "dropped")
    old.reload({"acid_hive.warehouse": None})
    belongings, rows = Belongings(conn), contents(conn, "shared")

    pg_upgrade(old, new, "--link")
    assert bring_files(old, new, "--link") == len(warehouse_files(old))
    assert warehouse_files(new) == warehouse_files(old)

    new.configure(lake)
    conn, other = new.start().connect(), new.connect("other")
    belongings.check_kept(conn)
    belongings.check_in_working_order(new)
    filled(conn, "later")
    assert location(conn, "later").parent != location(conn, "shared").parent

    # Until it is told to, the new cluster removes nothing that the old one could need.
    dropped = location(other, "dropped")
    other.execute("DROP TABLE dropped")
    compaction = compact(conn, "major", "shared")
    wait_for_reason(conn, compaction, "adopt_warehouse")
    for each in (conn, other):
        each.execute("SELECT acid_hive.adopt_warehouse()")
    wait_for_state(conn, compaction, "succeeded")
    wait_until(lambda: not dropped.exists(), "the dropped table's files to go")
    assert contents(conn, "shared") == rows
    assert not re.search(MISSING, new.log())


def test_copy_mode_with_a_start_before_the_files_have_come(old, new, make_cluster):
    conn = old.connect()
    belongings = Belongings(conn)
    other = old.create_database("other").connect()
    for name in ("kept", "dropped"):
        filled(other, name)
    rows = contents(other, "kept")
    assert "is running" in refusal(old, new)
    old.stop()
    assert "does not look upgraded" in refusal(old, new)

    pg_upgrade(old, new)
    originals = warehouse_files(old)
    stranger = make_cluster(extension=False)
    stranger.connect().execute("CREATE TABLE heap (id int); CREATE EXTENSION acid_hive")
    filled(stranger.connect())
    stranger.stop()
    assert "does not look upgraded" in refusal(stranger, new)
    assert "does not look upgraded" in refusal(new, old)

    tables = {"plain", "keyed", "child", "totals", "empty", "batch"}
    new.start()
    wait_until(lambda: set(re.findall(MISSING, new.log())) == tables, "a warning for each table")
    new.wait_for_log(r'"public.kept" in database "other".*\n.*\n.*HINT.*acid_hive_upgrade')
    assert "is running" in refusal(old, new)

    other = new.connect("other")
    filled(other, "meanwhile")
    for statement in ("TABLE kept", "INSERT INTO kept VALUES (9)", "TRUNCATE kept"):
        with raises_sqlstate("58P01", "acid_hive_upgrade"):
            other.execute(statement)
    assert wait_for(other, request(other, "major", "kept")) == "failed"
    dropped = location(other, "dropped")
    other.execute("DROP TABLE dropped")
    new.stop()

    # As a run that was cut short leaves it
    leftover = new.data_dir / "acid_hive" / "pgsql_tmp_upgrade_1"
    new.run(*as_server_user(), "mkdir", "-p", leftover / "5" / "partial", cwd=new.directory)
    assert bring_files(old, new) == len(originals)
    assert bring_files(old, new) == 0
    assert not leftover.exists() and not list(new.data_dir.rglob("partial"))
    assert warehouse_files(old) == originals
    assert set(warehouse_files(new).values()).isdisjoint(originals.values())

    since = new.log_position()
    conn, other = new.start().connect(), new.connect("other")
    belongings.check_kept(conn)
    belongings.check_in_working_order(new)
    wait_until(lambda: not dropped.exists(), "the dropped table's files to go")
    wait_for_state(other, compact(other, "major", "kept"), "succeeded")

    # A late run brings back what the cleaner has removed, and that does no harm.
    new.stop()
    assert bring_files(old, new) > 0
    other = new.start().connect("other")
    wait_until_tidy(other, "kept")
    assert contents(other, "kept") == contents(other, "meanwhile") == rows
    assert "are missing" not in new.log(since)


def test_one_missing_file_is_reported_at_start(old):
    conn = old.connect()
    filled(conn)
    victim = next(location(conn).glob("delta_0000002*/bucket_*"))
    victim.unlink()
    with raises_sqlstate("58P01") as caught:
        conn.execute("TABLE t")
    assert caught.value.diag.message_hint is None
    old.restart()
    old.wait_for_log(f"{MISSING}\n.*DETAIL.*{victim.parent.name}/{victim.name}")
