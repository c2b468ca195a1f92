"""Runs repeatable statements, from any thread and across lost connections."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import TupleRow

from acid_hive.errors import Error, Unreachable, translated

T = TypeVar("T")
Connection = psycopg.Connection[TupleRow]

# Without these, a server that vanishes from the network is noticed only after hours.
_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}


class Server:
    """Each call has a connection to itself, so a wait for a lock holds up no heartbeat."""

    def __init__(self, conninfo: str, retry_for: float) -> None:
        self._parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(conninfo)
        self._retry_for = retry_for
        self._mutex = threading.Lock()
        self._closed = False
        self._pid = os.getpid()
        # Not retried, so that a wrong address or password shows at once.
        self._idle = [self._connect()]

    def _connect(self) -> Connection:
        # A transaction pooler may not know prepared statements.
        return psycopg.connect(autocommit=True, prepare_threshold=None, **self._parameters)

    def _borrow(self) -> Connection:
        with self._mutex:
            if self._closed:
                raise Error("the client is closed")
            if self._pid != os.getpid():
                # These sockets are the parent process's.
                self._pid, self._idle = os.getpid(), []
            if self._idle:
                return self._idle.pop()
        return self._connect()

    def _give_back(self, connection: Connection) -> None:
        with self._mutex:
            if self._closed or connection.info.transaction_status.name != "IDLE":
                connection.close()
            else:
                self._idle.append(connection)

    def retry(self, work: Callable[[Connection], T]) -> T:
        """Do the work, and do it again on a new connection whenever the connection is lost."""
        give_up_at = None
        pause = 0.01
        while True:
            connection = None
            started = time.monotonic()
            try:
                connection = self._borrow()
                with translated():
                    return work(connection)
            except psycopg.OperationalError as error:
                if connection is not None and not connection.closed:
                    raise
                now = time.monotonic()
                # A connection that served a long wait ended the last outage.
                if give_up_at is None or (connection is not None and now - started > 1):
                    give_up_at = now + self._retry_for
                if now >= give_up_at:
                    raise Unreachable(str(error)) from error
            finally:
                if connection is not None:
                    self._give_back(connection)
            time.sleep(pause)
            pause = min(2 * pause, 0.5)

    def row(self, query: str, parameters: Sequence[object]) -> TupleRow:
        return self.retry(lambda connection: only_row(connection, query, parameters))

    def close(self) -> None:
        with self._mutex:
            self._closed = True
            while self._idle and self._pid == os.getpid():
                self._idle.pop().close()


def only_row(connection: Connection, query: str, parameters: Sequence[object]) -> TupleRow:
    (row,) = connection.execute(query, parameters).fetchall()
    return row
