"""Records a server's system calls, and works out what a power cut could have lost, and when."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from support import wait_until

KINDS = {
    "create": "open|openat|creat|mkdir|mkdirat",
    "change": "p?write(64|v|v2)?|f?truncate|f?chmod(at)?|fallocate",
    "rename": "rename(at2?)?",
    "remove": "unlink(at)?|rmdir",
    "sync": "fsync|fdatasync",
}
SUCCESS = re.compile(r"(\w+)\((.*)\) += \d+")
HEX = r"((?:\\x..)*)"
SEGMENT_SIZE = 16 << 20


@dataclass
class Call:
    kind: str
    path: Path
    new_path: Path | None = None
    offset: int = 0
    data: bytes = field(default=b"", repr=False)

    @property
    def segment_start(self):
        """The first LSN of the file, if it is WAL."""
        if self.path.parent.name != "pg_wal" or len(self.path.name) != 24:
            return None
        return (int(self.path.name[8:16], 16) << 32) + int(self.path.name[16:], 16) * SEGMENT_SIZE


def unescape(text):
    return bytes.fromhex(text.replace("\\x", ""))


def parse(name, arguments, data_dir):
    kind = next(kind for kind, names in KINDS.items() if re.fullmatch(names, name))
    strings = [unescape(text) for text in re.findall(f'"{HEX}"', arguments)]
    if name.startswith("open") and "O_CREAT" not in arguments:
        return None
    if not (descriptor := re.match(rf"\d+<{HEX}>", arguments)):
        return Call(kind, *(data_dir / string.decode() for string in strings))
    call = Call(kind, Path(unescape(descriptor[1]).decode()))
    if name == "pwrite64":
        call.data, call.offset = strings[0], int(arguments.rpartition(",")[2])
    return call


def whole_lines(trace):
    """strace splits a call in two when another process makes one meanwhile."""
    begun = {}
    for line in trace.splitlines():
        pid, text = line.split(maxsplit=1)
        if text.endswith("<unfinished ...>"):
            begun[pid] = text.removesuffix("<unfinished ...>")
        else:
            yield begun.pop(pid, "") + text.rpartition("resumed>")[2]


@contextmanager
def traced(cluster):
    """Gives a list, which afterwards has the calls that succeeded, in the order of their ends."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    output, messages = cluster.directory / "trace", cluster.directory / "trace.log"
    options = ["--follow-forks", "-xx", "-y", f"--string-limit={1 << 22}"]
    options += [f"--output={output}", f"--trace=/^({'|'.join(KINDS.values())})$"]
    children = cluster.children()
    options += [f"--attach={pid}" for pid in [cluster.pid, *children]]
    calls = []

    def attached(*pids):
        return all(f"Process {pid} attached" in messages.read_text() for pid in pids)

    with messages.open("w") as log, subprocess.Popen(["strace", *options], stderr=log) as strace:
        try:
            wait_until(lambda: attached(cluster.pid) or strace.poll() is not None)
            if not attached(cluster.pid):
                pytest.skip(f"tracing is not allowed here: {messages.read_text()}")
            wait_until(lambda: attached(*children & cluster.children()), "strace to attach")
            yield calls
        finally:
            strace.send_signal(signal.SIGINT)
    for line in whole_lines(output.read_text()):
        if (found := SUCCESS.match(line)) and (call := parse(*found.groups(), cluster.data_dir)):
            calls.append(call)


def written_at(calls, lsn):
    """The index of the first write that holds a WAL record.  Until then its length is zero."""
    for index, call in enumerate(calls):
        if call.data and call.segment_start is not None:
            place = lsn - call.segment_start - call.offset
            if place >= 0 and any(call.data[place : place + 4]):
                return index
    raise AssertionError(f"the record at {lsn:x} was never written")


def flushed_at(calls, lsn):
    written = written_at(calls, lsn)
    sync = Call("sync", calls[written].path)
    return calls.index(sync, written) if sync in calls[written:] else len(calls)


def unsynced(calls):
    """Maps each path that these calls made to what it lacks: a sync of "itself" or its "name"."""
    lacks = {}
    for call in calls:
        if call.kind == "create":
            lacks[call.path] = {"itself", "name"}
        elif call.kind == "change":
            lacks.setdefault(call.path, set()).add("itself")
        elif call.kind == "remove":
            lacks.pop(call.path, None)
        elif call.kind == "rename":
            for path in [path for path in lacks if path.is_relative_to(call.path)]:
                lacks[call.new_path / path.relative_to(call.path)] = lacks.pop(path)
            lacks.setdefault(call.new_path, set()).add("name")
        else:
            lacks.get(call.path, set()).discard("itself")
            for path in lacks:
                if "name" in lacks[path] and path.parent == call.path:
                    lacks[path].remove("name")
    return lacks
