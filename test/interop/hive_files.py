"""Hive's own reader, writer and compactor, in a JVM that lasts for many tables."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from installation import run_checked
from maven import JAVA, classpath

SOURCES = Path(__file__).parent / "hive"
RELEASES = [3, 4]
NONE_OPEN = 2**63 - 1

JAVA_OPTIONS = [
    *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("net", "util", "lang", "nio")),
    "--add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED",
    "-XX:+UseSerialGC",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    # Not UTC, and with daylight saving, so that a timestamp which depends on the zone shows.
    "-Duser.timezone=America/Los_Angeles",
]


class HiveError(Exception):
    """Its text is Java's stack trace."""


def snapshot(highest, open_ids=(), aborted=()):
    lists = (",".join(map(str, ids)) for ids in (open_ids, aborted))
    return f"db.t:{highest}:{min(open_ids, default=NONE_OPEN)}:{':'.join(lists)}"


class Hive:
    def __init__(self, release, process):
        self.release = release
        self.process = process

    def ask(self, action, location, columns, write_ids, **more):
        """hive/Driver.java has the actions, and hive/HiveTable.java what describes a table."""
        request = {
            "action": action,
            "location": str(location),
            "columns": f"struct<{columns.replace(' ', '')}>",
            "write_ids": write_ids,
            "clustered_by": [],
            "buckets": 0,
            "compression": "ZLIB",
            "transaction": 1,
            "settings": {},
        }
        print(json.dumps(request | more), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise HiveError(reply["error"])
        return reply["result"]


@contextmanager
def running_hive(release, scratch):
    own = SOURCES / str(release)
    jars = classpath(own / "pom.xml")
    sources = [*SOURCES.glob("*.java"), own / "Release.java"]
    run_checked("javac", "-proc:none", "-cp", jars, "-d", scratch, *sources)
    command = [*JAVA, *JAVA_OPTIONS, f"-Djava.io.tmpdir={scratch}", "-cp", f"{scratch}:{jars}"]
    with subprocess.Popen(
        [*command, "Driver"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        cwd=scratch,
    ) as process:
        yield Hive(release, process)
