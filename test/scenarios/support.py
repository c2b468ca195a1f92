"""What scenarios import.  The fixtures are in conftest.py."""

import re
import threading
from concurrent.futures import Future
from contextlib import contextmanager

import psycopg
import pytest

from cluster import Cluster, Connection, Database, wait_until
from installation import ROOT, HarnessError

__all__ = [
    "ROOT",
    "Background",
    "Cluster",
    "Connection",
    "Database",
    "HarnessError",
    "raises_sqlstate",
    "wait_until",
]


@contextmanager
def raises_sqlstate(sqlstate, match=None):
    """Expect an error with this SQLSTATE, whose message, detail or hint matches the pattern."""
    with pytest.raises(psycopg.Error) as caught:
        yield caught
    error = caught.value
    assert error.sqlstate == sqlstate, f"expected {sqlstate}, got {error.sqlstate}: {error}"
    assert match is None or re.search(match, str(error)), f"{match!r} is not in: {error}"


class Background:
    """A statement that runs in a thread while the test goes on."""

    def __init__(self, connection, query, parameters=None):
        self.connection = connection
        self.pid = connection.pid
        self._future = Future()
        threading.Thread(target=self._run, args=(query, parameters), daemon=True).start()

    def _run(self, query, parameters):
        try:
            cursor = self.connection.execute(query, parameters)
            self._future.set_result(cursor.fetchall() if cursor.description else cursor.rowcount)
        except Exception as error:
            self._future.set_exception(error)

    def done(self):
        return self._future.done()

    def result(self, timeout=60):
        """The rows, or their count if the statement returns none.  Raises what it raised."""
        return self._future.result(timeout)

    def cancel(self):
        self.connection.cancel()

    def wait_until_blocked(self, observer):
        """Wait until another connection sees the statement wait for our lock or PostgreSQL's."""

        def blocked():
            if self.done():
                pytest.fail(f"the statement did not wait; it gave {self.result()!r}")
            observer.execute("SELECT pg_stat_clear_snapshot()")
            return observer.rows(
                "SELECT FROM pg_stat_activity"
                " WHERE pid = %s AND wait_event_type IN ('Extension', 'Lock')",
                [self.pid],
            )

        wait_until(blocked, "the statement to block")
        return self
