"""A process that writes to the Iceberg table of test_iceberg_python.py."""

import os
import signal
import sys
from contextlib import nullcontext
from datetime import datetime, timezone

import pyarrow
from psycopg.conninfo import conninfo_to_dict
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException

import acid_hive
from acid_hive.iceberg import locked_table
from manual import python_examples

TABLE = "lake.events"


def open_catalog(conninfo):
    uri = "postgresql+psycopg://{user}@/{dbname}?host={host}&port={port}".format(
        **conninfo_to_dict(conninfo)
    )
    return SqlCatalog("test", uri=uri)


def one_row(writer, number):
    return pyarrow.table({"writer": [writer], "number": [number]})


def append(client, table, name, guard=locked_table):
    conflicts = 0
    for number in range(15):
        try:
            with guard(client, table):
                table.append(one_row(name, number))
        except CommitFailedException:
            conflicts += 1
            table.refresh()
    print(conflicts)


def append_unguarded(client, table, name):
    append(client, table, name, guard=lambda *_: nullcontext())


def expire(client, table, _):
    while True:
        with locked_table(client, table):
            table.maintenance.expire_snapshots().older_than(datetime.now(timezone.utc)).commit()


def hang(client, table, name):
    with locked_table(client, table, ttl=2), table.transaction() as uncommitted:
        uncommitted.append(one_row(name, 0))
        print("holding", flush=True)
        signal.pause()


def main(conninfo, role, name):
    table = open_catalog(conninfo).load_table(TABLE)
    print("ready", flush=True)
    input()
    if role == "stall":
        example = python_examples("docs/iceberg.md")[1]
        given = {"conninfo": conninfo, "table": table, "rows": one_row(name, 0)}
        exec(example, globals() | given | {"prepare": lambda: os.kill(os.getpid(), signal.SIGSTOP)})
    else:
        with acid_hive.Client(conninfo, agent_info=name) as client:
            globals()[role](client, table, name)


if __name__ == "__main__":
    main(*sys.argv[1:])
