"""Connections, statements in the background, and waiting for what they bring about."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import psycopg
from psycopg.rows import TupleRow

T = TypeVar("T")


def wait_until(condition: Callable[[], T], what: str = "a condition", timeout: float = 60) -> T:
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result


class Connection(psycopg.Connection[TupleRow]):
    """A psycopg connection with shorthands for reading results."""

    def rows(self, query: Any, parameters: Any = None) -> list[TupleRow]:
        return self.execute(query, parameters).fetchall()

    def row(self, query: Any, parameters: Any = None) -> TupleRow:
        """The only row."""
        (row,) = self.rows(query, parameters)
        return row

    def value(self, query: Any, parameters: Any = None) -> Any:
        """The only column of the only row."""
        (value,) = self.row(query, parameters)
        return value

    def column(self, query: Any, parameters: Any = None) -> list[Any]:
        """The only column."""
        return [value for (value,) in self.rows(query, parameters)]

    @property
    def pid(self) -> int:
        return self.info.backend_pid


class Background:
    """A statement that runs in a thread while its caller goes on."""

    def __init__(self, connection: Connection, query: Any, parameters: Any = None) -> None:
        self.connection = connection
        self.pid = connection.pid
        self._future: Future[Any] = Future()
        threading.Thread(target=self._run, args=(query, parameters), daemon=True).start()

    def _run(self, query: Any, parameters: Any) -> None:
        try:
            cursor = self.connection.execute(query, parameters)
            self._future.set_result(cursor.fetchall() if cursor.description else cursor.rowcount)
        except Exception as error:
            self._future.set_exception(error)

    def done(self) -> bool:
        return self._future.done()

    def result(self, timeout: float = 60) -> Any:
        """The rows, or their count if the statement returns none.  Raises what it raised."""
        return self._future.result(timeout)

    def cancel(self) -> None:
        self.connection.cancel()

    def wait_until_blocked(self, observer: Connection) -> "Background":
        """Wait until another connection sees the statement wait for our lock or PostgreSQL's."""

        def blocked() -> bool:
            if self.done():
                raise AssertionError(f"the statement did not wait; it gave {self.result()!r}")
            observer.execute("SELECT pg_stat_clear_snapshot()")
            waits = "SELECT wait_event_type FROM pg_stat_activity WHERE pid = %s"
            return observer.column(waits, [self.pid]) in (["Extension"], ["Lock"])

        wait_until(blocked, "the statement to block")
        return self
