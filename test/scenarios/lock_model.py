"""The rules of locks and Hive transactions, as plainly as they can be put.

The model shares nothing with the server: it keeps lists, and works every answer out afresh.  Each
public method of Model is one call of the SQL interface.  Locks and transactions go by labels that
the caller chooses; a label that no call has bound stands for an id that was never issued.
No time passes.
"""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

READ, WRITE, EXCL_WRITE, EXCLUSIVE = "SHARED_READ", "SHARED_WRITE", "EXCL_WRITE", "EXCLUSIVE"
NO_LOCK, NO_TXN, TXN_ABORTED, TXN_OPEN = "LK001", "LK002", "LK003", "LK004"
WRITE_CONFLICT, DEADLOCK = "40001", "40P01"
NO_OPEN_WRITE_ID = 2**63 - 1


class Refused(Exception):
    """A call failed.  The argument is its SQLSTATE."""


class Name(NamedTuple):
    db: str
    table: str | None = None
    partition: str | None = None

    def folded(self):
        """Everything but the values of partitions is lower case."""
        pairs = (pair.partition("=") for pair in (self.partition or "").split("/"))
        partition = "/".join(key.lower() + sign + value for key, sign, value in pairs)
        return Name(self.db.lower(), self.table and self.table.lower(), partition or None)

    def overlaps(self, other):
        return all(a is None or b is None or a == b for a, b in zip(self, other, strict=True))


class Component(NamedTuple):
    mode: str
    name: Name
    operation: str | None = None


@dataclass(eq=False)
class Transaction:
    opened: int
    state: str = "OPEN"
    ended: int | None = None
    writes: set[Name] = field(default_factory=set)


@dataclass(eq=False)
class Request:
    arrived: int
    components: list[Component]
    txn: Transaction | None
    granted: bool = False

    @property
    def owner(self):
        return self.txn or self

    @property
    def state(self):
        return "ACQUIRED" if self.granted else "WAITING"


class Model:
    def __init__(self, matrix):
        self.matrix = matrix
        self.clock = itertools.count()
        self.requests = {}
        self.txns = {}
        self.writers = {}  # for each table, the transactions that have write ids 1, 2, ...
        self.passes = 0

    # Granting

    def _clash(self, a, b):
        modes = {a.mode, b.mode}
        if not a.name.overlaps(b.name):
            return False
        for above, below in ((a, b), (b, a)):
            reads_database = above.mode == READ and above.name.table is None
            if reads_database and below.name.table is not None:
                return False
        if EXCLUSIVE in modes:
            return True
        return READ not in modes and (modes != {WRITE} or self.matrix == "hive3")

    def _rivals(self, a, b):
        pairs = itertools.product(a.components, b.components)
        return a.owner is not b.owner and any(self._clash(x, y) for x, y in pairs)

    def _may_pass(self, request, waiter):
        own = (r for r in self.requests.values() if r.owner is request.owner)
        ahead = (r for r in own if r.granted or r.arrived < waiter.arrived)
        reads = all(component.mode == READ for component in request.components)
        return reads and any(self._rivals(each, waiter) for each in ahead)

    def _blockers(self, request):
        return [
            other
            for other in self.requests.values()
            if self._rivals(request, other)
            and (
                other.granted
                or (other.arrived < request.arrived and not self._may_pass(request, other))
            )
        ]

    def _waits_for_itself(self, request):
        frontier = {blocker.owner for blocker in self._blockers(request)}
        reached = set(frontier)
        while frontier:
            waiting = [r for r in self.requests.values() if r.owner in frontier and not r.granted]
            frontier = {blocker.owner for r in waiting for blocker in self._blockers(r)} - reached
            reached |= frontier
        return request.owner in reached

    def _grant(self):
        for request in self.requests.values():
            if not request.granted and not self._blockers(request):
                request.granted = True
                self.passes += self.has_passed(request)
                changes = (c for c in request.components if c.operation in ("UPDATE", "DELETE"))
                if request.txn:
                    request.txn.writes.update(component.name for component in changes)
                return self._grant()

    def has_passed(self, request):
        """Whether it is granted although an earlier request conflicts with it."""
        return request.granted and any(self._rivals(request, r) for r in self._ahead_of(request))

    def _ahead_of(self, request):
        return [other for other in self.requests.values() if other.arrived < request.arrived]

    def _release(self, doomed):
        self.requests = {label: r for label, r in self.requests.items() if not doomed(r)}
        self._grant()

    # Locks

    def lock(self, label, components, txn=None):
        folded = [component._replace(name=component.name.folded()) for component in components]
        request = Request(next(self.clock), folded, txn and self._open(txn))
        self.requests[label] = request
        self._grant()
        return self.check_lock(label)

    def check_lock(self, label):
        if label not in self.requests:
            raise Refused(NO_LOCK)
        request = self.requests[label]
        if not request.granted and self._waits_for_itself(request):
            self._release(lambda each: each is request)
            raise Refused(DEADLOCK)
        return request.state

    def unlock(self, label):
        request = self.requests.get(label)
        if request and request.txn and request.granted:
            raise Refused(TXN_OPEN)
        self._release(lambda each: each is request)
        return request is not None

    def cancel_lock(self, label):
        request = self.requests.get(label)
        if request and request.txn:
            self._end(request.txn, "ABORTED")
        self._release(lambda each: each is request)
        return request is not None

    def states(self):
        return {label: request.state for label, request in self.requests.items()}

    # Transactions

    def _open(self, label):
        state = self.txn_status(label)
        if state != "OPEN":
            raise Refused(TXN_ABORTED if state == "ABORTED" else NO_TXN)
        return self.txns[label]

    def _end(self, txn, state):
        txn.state, txn.ended = state, next(self.clock)
        self._release(lambda request: request.txn is txn)

    def open_txn(self, label):
        self.txns[label] = Transaction(next(self.clock))

    def txn_status(self, label):
        return self.txns[label].state if label in self.txns else None

    def heartbeat(self, label):
        self._open(label)

    def abort_txn(self, label):
        if self.txn_status(label) != "ABORTED":
            self._end(self._open(label), "ABORTED")

    def commit_txn(self, label):
        if self.txn_status(label) == "COMMITTED":
            return
        txn = self._open(label)
        rivals = [t for t in self.txns.values() if t.state == "COMMITTED" and t.ended > txn.opened]
        if any(a.overlaps(b) for rival in rivals for a in rival.writes for b in txn.writes):
            self._end(txn, "ABORTED")
            raise Refused(WRITE_CONFLICT)
        self._end(txn, "COMMITTED")

    def add_dynamic_partitions(self, label, table, partitions, operation):
        txn = self._open(label)
        if operation != "INSERT":
            txn.writes.discard(table.folded())
            txn.writes.update(table._replace(partition=each).folded() for each in partitions)

    # Write ids

    def allocate_write_id(self, label, table):
        txn = self._open(label)
        writers = self.writers.setdefault(table.folded(), [])
        if txn not in writers:
            writers.append(txn)
        return writers.index(txn) + 1

    def valid_write_ids(self, table, label=None):
        table = table.folded()
        viewer = self._open(label) if label else Transaction(next(self.clock))
        writers = dict(enumerate(self.writers.get(table, []), 1))
        older = [number for number, txn in writers.items() if txn.opened <= viewer.opened]
        high = max(older, default=len(writers))
        others = {n: txn for n, txn in writers.items() if n <= high and txn is not viewer}
        aborted = [n for n, txn in others.items() if txn.state == "ABORTED" and n in older]
        seen = [n for n, t in others.items() if t.state == "COMMITTED" and t.ended < viewer.opened]
        still_open = [n for n in others if n not in aborted + seen]
        lists = (",".join(map(str, numbers)) for numbers in (still_open, aborted))
        lowest = min(still_open, default=NO_OPEN_WRITE_ID)
        return ":".join([f"{table.db}.{table.table}", str(high), str(lowest), *lists])
