"""Runs SQL in named sessions, prints it as psql would, and checks the results."""

import inspect
import textwrap
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg import sql

from clients import Background, Connection
from cluster import Database

Rows = list[tuple[Any, ...]]


class StoryError(Exception):
    """Something happened other than what the story says."""


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "t" if value else "f"
    if isinstance(value, list):
        return "{" + ",".join(map(_cell, value)) + "}"
    return "" if value is None else str(value)


def show(text: str) -> None:
    print(textwrap.indent(text, "    "), flush=True)


def show_table(header: Sequence[str], rows: Rows) -> None:
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    lines.insert(1, "-+-".join("-" * width for width in widths))
    show(textwrap.indent("\n".join(lines if rows else [*lines, "(0 rows)"]), "  "))


class Session:
    """One connection, known by its prompt."""

    def __init__(self, name: str, connection: Connection) -> None:
        self.name = name
        self.connection = connection

    def _echo(self, query: str) -> None:
        prompt = f"{self.name}=> "
        show(prompt + inspect.cleandoc(query).replace("\n", "\n" + " " * len(prompt)) + ";")

    def query(self, query: str) -> Rows:
        self._echo(query)
        cursor = self.connection.execute(query)
        rows = cursor.fetchall()
        show_table([column.name for column in cursor.description or []], rows)
        return rows

    def value(self, query: str) -> Any:
        ((value,),) = self.query(query)
        return value

    def execute(self, query: str) -> int:
        """Run a statement whose result is not worth showing, and return its count of rows."""
        self._echo(query)
        cursor = self.connection.execute(query)
        if cursor.rowcount >= 0 and not cursor.description:
            show(f"  {cursor.statusmessage}")
        return cursor.rowcount

    def fail(self, query: str) -> psycopg.Error:
        """Run a statement that must fail."""
        self._echo(query)
        try:
            self.connection.execute(query)
        except psycopg.Error as error:
            show(textwrap.indent(f"ERROR {error.sqlstate}: {error}", "  "))
            return error
        raise StoryError(f"this should have failed: {query}")

    def launch(self, query: str) -> Background:
        """Start a statement, and go on while it runs."""
        self._echo(query)
        return Background(self.connection, query)

    def start(self, query: str, observer: "Session") -> Background:
        """Start a statement that must block."""
        statement = self.launch(query).wait_until_blocked(observer.connection)
        show("  (waiting)")
        return statement


class Narrator:
    """Tells the story through three sessions: a superuser and two ordinary roles."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.checks = 0
        self.dba = Session("dba", database.connect())
        self.etl = self._ordinary_session("etl")
        self.analyst = self._ordinary_session("analyst")

    def _ordinary_session(self, role: str) -> Session:
        admin = self.dba.connection
        for statement in (
            "CREATE ROLE {} LOGIN",
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {}",
        ):
            admin.execute(sql.SQL(statement).format(sql.Identifier(role)))
        admin.execute("SELECT acid_hive.grant_access(%s)", [role])
        return Session(role, self.database.connect(user=role))

    def chapter(self, title: str) -> None:
        print(f"\n\n{title}\n{'=' * len(title)}", flush=True)

    def say(self, text: str) -> None:
        print("\n" + textwrap.fill(text, 96) + "\n", flush=True)

    def check(self, claim: str, found: object, expected: object = True) -> None:
        if found != expected:
            raise StoryError(f"expected that {claim}: wanted {expected!r}, found {found!r}")
        self.checks += 1
        show(f"[ok] {claim}")
