"""Runs HiveQL, and reads what it prints."""


def hive(conn, script):
    return conn.column("SELECT acid_hive.hiveql(%s)", (script,))


def cells(conn, script):
    """The rows of the printed tables, without their first heading."""
    rows = [line for line in hive(conn, script) if line.startswith("|")]
    return [[cell.strip() for cell in row[1:-1].split("|")] for row in rows[1:]]


def first_cells(conn, script):
    return [row[0] for row in cells(conn, script)]
