"""Seeded histories of calls, and a server that answers them in the terms of lock_model.Model."""

import random
from collections import defaultdict
from typing import NamedTuple

import psycopg
from psycopg.types.json import Jsonb

from lock_model import EXCL_WRITE, EXCLUSIVE, READ, WRITE, Component, Model, Name, Refused

# Few names, so that requests meet; and some in two spellings.
PARTITIONS = ["p=a", "P=a", "p=A", "p=a/q=1"]
MODES = [READ, READ, READ, WRITE, WRITE, EXCL_WRITE, EXCLUSIVE, EXCLUSIVE]
OPERATIONS = [None, "SELECT", "INSERT", "UPDATE", "UPDATE", "DELETE"]
WEIGHTS = {
    "lock": 40,
    "unlock": 10,
    "check_lock": 2,
    "cancel_lock": 2,
    "open_txn": 10,
    "commit_txn": 9,
    "abort_txn": 2,
    "heartbeat": 1,
    "txn_status": 1,
    "add_dynamic_partitions": 4,
    "allocate_write_id": 6,
    "valid_write_ids": 6,
}


class Step(NamedTuple):
    """A call, with the answer that the model gave and the locks that it had afterwards."""

    call: str
    arguments: tuple
    answer: object
    states: dict[str, str]


def answer(subject, call, arguments):
    """What a Model or a Server says to a call: a value or a SQLSTATE."""
    try:
        return getattr(subject, call)(*arguments)
    except Refused as refusal:
        return refusal.args[0]


class Generator:
    """Draws calls that are likely to matter in the model's present state."""

    def __init__(self, seed, matrix, weights=WEIGHTS, modes=MODES):
        self.random = random.Random(seed)
        self.model = Model(matrix)
        self.weights = weights
        self.modes = modes
        self.databases = [f"d{seed}"] * 5 + [f"D{seed}", f"e{seed}"]
        self.issued = {"l": 0, "t": 0}

    def history(self, length):
        for _ in range(length):
            (call,) = self.random.choices(list(self.weights), list(self.weights.values()))
            arguments = self._arguments(call)
            yield Step(call, arguments, answer(self.model, call, arguments), self.model.states())

    def _arguments(self, call):
        draw = self.random
        match call:
            case "lock":
                components = [self._component() for _ in range(draw.choice([1, 1, 1, 2, 3]))]
                return self._new("l"), components, self._txn() if draw.random() < 0.85 else None
            case "unlock" | "check_lock" | "cancel_lock":
                free = [k for k, r in self.model.requests.items() if not (r.txn and r.granted)]
                return (self._label("l", free),)
            case "open_txn":
                return (self._new("t"),)
            case "add_dynamic_partitions":
                partitions = draw.sample(PARTITIONS, draw.randint(0, 2))
                return self._txn(), self._table(), partitions, draw.choice(["UPDATE", "DELETE"])
            case "allocate_write_id":
                return self._txn(), self._table()
            case "valid_write_ids":
                return self._table(), draw.choice([None, self._txn()])
        return (self._txn(),)

    def _new(self, kind):
        self.issued[kind] += 1
        return f"{kind}{self.issued[kind]}"

    def _label(self, kind, likely):
        if likely and self.random.random() < 0.9:
            return self.random.choice(likely)
        return f"{kind}{self.random.randint(0, self.issued[kind])}"

    def _txn(self):
        return self._label("t", [k for k, txn in self.model.txns.items() if txn.state == "OPEN"])

    def _table(self):
        return Name(self.random.choice(self.databases), self.random.choice("tTu"))

    def _component(self):
        table, mode = self._table(), self.random.choice(self.modes)
        if self.random.random() < 0.1:
            return Component(mode, Name(table.db))
        partition = self.random.choice([None, None, None, *PARTITIONS])
        return Component(mode, table._replace(partition=partition), self.random.choice(OPERATIONS))


class Server:
    """The methods of Model, carried out by acid_hive."""

    def __init__(self, conn):
        self.conn = conn
        self.ids = defaultdict(lambda: 2**62, {None: None})

    def _call(self, function, *arguments):
        marks = ", ".join(["%s"] * len(arguments))
        try:
            return self.conn.row(f"SELECT * FROM acid_hive.{function}({marks})", arguments)
        except psycopg.Error as error:
            if error.sqlstate is None:
                raise
            raise Refused(error.sqlstate) from error

    def lock(self, label, components, txn=None):
        objects = [
            {"type": c.mode, "operation": c.operation} | c.name._asdict() for c in components
        ]
        self.ids[label], state = self._call("lock_all", Jsonb(objects), self.ids[txn])
        return state

    def check_lock(self, label):
        return self._call("check_lock", self.ids[label])[0]

    def unlock(self, label):
        return self._call("unlock", self.ids[label])[0]

    def cancel_lock(self, label):
        return self._call("cancel_lock", self.ids[label])[0]

    def states(self):
        labels = {number: label for label, number in self.ids.items()}
        live = "SELECT lock_id, state FROM acid_hive.show_locks WHERE state <> 'ABORTED'"
        return {labels.get(number, number): state for number, state in self.conn.rows(live)}

    def open_txn(self, label):
        (self.ids[label],) = self._call("open_txn")

    def txn_status(self, label):
        return self._call("txn_status", self.ids[label])[0]

    def heartbeat(self, label):
        self._call("heartbeat", self.ids[label])

    def abort_txn(self, label):
        self._call("abort_txn", self.ids[label])

    def commit_txn(self, label):
        self._call("commit_txn", self.ids[label])

    def add_dynamic_partitions(self, label, table, partitions, operation):
        self._call("add_dynamic_partitions", self.ids[label], *table[:2], partitions, operation)

    def allocate_write_id(self, label, table):
        return self._call("allocate_write_id", self.ids[label], *table[:2])[0]

    def valid_write_ids(self, table, label=None):
        return self._call("valid_write_ids", *table[:2], self.ids[label])[0]
