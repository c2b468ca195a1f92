#!/usr/bin/python3
"""Run a command against a throwaway server, in a database that has the extension."""

import argparse
import signal
import subprocess
import sys

from cluster import Cluster, exit_on_signals
from installation import FLAVOURS, HarnessError, Installation

DATABASE = "acid_hive"


def setting(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="The command gets PGHOST, PGPORT, PGUSER, PGDATABASE, PGDATA and SERVER_LOG.",
    )
    parser.add_argument(
        "-c", dest="settings", metavar="NAME=VALUE", type=setting, action="append", default=[]
    )
    parser.add_argument("--flavour", choices=FLAVOURS, default="release")
    parser.add_argument("--log", action="store_true", help="print the server's log at the end")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="psql, if none is given")
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> int:
    with Cluster(Installation(arguments.flavour).prepare(), dict(arguments.settings)) as cluster:
        cluster.create_database(DATABASE)
        paths = {"PGDATA": str(cluster.data_dir), "SERVER_LOG": str(cluster.log_path)}
        # Control-C is for the command: in psql it only cancels a query.
        signal.signal(signal.SIGINT, lambda *_: None)
        command = arguments.command or ["psql"]
        status = subprocess.call(command, env=cluster.environment(DATABASE) | paths)
        crashed = bool(cluster.crashes())
        if arguments.log or crashed:
            print(cluster.log(), file=sys.stderr)
        return status or int(crashed)


def main() -> None:
    exit_on_signals()
    try:
        sys.exit(run(parse_arguments()))
    except (HarnessError, FileNotFoundError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
