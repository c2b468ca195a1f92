"""What the scenarios of compaction, cleaning and the workers have in common."""

import os
from pathlib import Path

from support import wait_until

# So that a cleaner which found a file still needed soon looks again.
QUICK = {"acid_hive.cleaner_interval": "100ms"}


def create(conn, name="t", columns="id int, v text", auto=False, **options):
    options["no_auto_compaction"] = not auto
    listed = ", ".join(f"{key} = '{value}'" for key, value in options.items())
    conn.execute(f"CREATE TABLE {name} ({columns}) USING acid_hive WITH ({listed})")


def insert_each(conn, ids, name="t"):
    """One delta for each id."""
    for id_ in ids:
        conn.execute(f"INSERT INTO {name} VALUES (%s, %s)", [id_, f"v{id_}"])


def filled(conn, name="t", deltas=3, **options):
    create(conn, name, **options)
    insert_each(conn, range(deltas), name)


def contents(conn, name="t"):
    return conn.rows(f"SELECT * FROM {name} ORDER BY 1, 2")


def directories(conn, name="t"):
    query = "SELECT DISTINCT concat_ws('/', nullif(part, ''), directory) FROM acid_hive.files(%s)"
    return sorted(conn.column(query, [name]))


def location(conn, name="t"):
    return Path(conn.value("SELECT acid_hive.location(%s)", [name]))


def on_disk(conn, name="t"):
    """A table's staged files, and what its directory holds down to Hive's and empty ones."""
    top, found = location(conn, name), []
    for parent, subdirectories, files in os.walk(top):
        here = Path(parent).relative_to(top)
        leaves = [each for each in subdirectories if "=" not in each]
        found += [str(here / each) for each in leaves + files]
        if not subdirectories and not files and parent != str(top):
            found.append(str(here))
        subdirectories[:] = set(subdirectories) - set(leaves)
    staged = top.parent.glob(f"pgsql_tmp_{top.name}_*")
    return sorted(found + [path.name for path in staged])


def wait_until_tidy(conn, name="t"):
    wait_until(lambda: on_disk(conn, name) == directories(conn, name), "stray files to go", 30)


def request(conn, kind, name="t", part=None):
    return conn.value("SELECT acid_hive.compact(%s, %s, %s)", [name, kind, part])


def shown(conn, id_, column="state"):
    return conn.value(f"SELECT {column} FROM acid_hive.show_compactions WHERE id = %s", [id_])


def wait_for(conn, id_):
    """The outcome of a request, whether or not the cleaner has got to it."""
    state = conn.value("SELECT acid_hive.wait_for_compaction(%s, '60s')", [id_])
    return "compacted" if state in ("ready for cleaning", "succeeded") else state


def wait_for_state(conn, id_, state):
    wait_until(lambda: shown(conn, id_) == state, f"compaction {id_} to be {state}", 30)


def wait_for_reason(conn, id_, text):
    wait_until(lambda: text in (shown(conn, id_, "waiting_for") or ""), f"a wait for {text}", 30)


def compact(conn, kind, name="t", part=None):
    id_ = request(conn, kind, name, part)
    assert wait_for(conn, id_) == "compacted", shown(conn, id_, "error")
    return id_


def open_writer(connection, id_=1000, name="t"):
    connection.execute("BEGIN")
    insert_each(connection, [id_], name)
    return connection


def wait_until_idle(conn):
    """Until no worker runs or is about to, in any database."""
    busy = """SELECT count(*) FROM acid_hive.show_workers WHERE worker <> 'launcher'
              AND (due_at IS NULL OR due_at < now() + '2 s')"""
    wait_until(lambda: conn.value(busy) == 0, "the workers to finish", 30)
