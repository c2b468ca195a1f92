"""pyarrow reads each kind of file that we write, with every type, under each compression."""

import pytest
from pyarrow import orc

from every_type import PAIR, TYPES, Columns
from maintenance import compact, create, location, wait_until_tidy

STORED_AS_TEXT = {"uuid", "json", "jsonb", "numeric", "time", "inet"}
ORC_NAMES = {"none": "UNCOMPRESSED"}


def merged_rows(conn, compression):
    inserted, deleted = {}, set()
    listing = "SELECT directory, file, kind, rows FROM acid_hive.files('t')"
    for directory, name, kind, rows in conn.rows(listing):
        file = orc.ORCFile(location(conn) / directory / name)
        assert file.compression == ORC_NAMES.get(compression, compression.upper())
        events = file.read().to_pylist()
        assert len(events) == rows
        for event in events:
            identity = event["originalTransaction"], event["bucket"], event["rowId"]
            if kind == "delete_delta":
                assert (event["operation"], event["row"]) == (2, None)
                deleted.add(identity)
            else:
                assert event["operation"] == 0 and identity not in inserted
                inserted[identity] = event["row"]
    assert deleted <= inserted.keys()
    return sorted(tuple(inserted[key].values()) for key in inserted.keys() - deleted)


def comparable(column, sql_type):
    """An expression that psycopg turns into the Python value that pyarrow gives."""
    if sql_type in STORED_AS_TEXT:
        return f"CASE WHEN {column} IS NOT NULL THEN format('%s', {column}) END"
    if sql_type.startswith("pair"):
        return f"to_jsonb({column})"
    casts = {"real": "::float8", "timestamptz": " AT TIME ZONE 'UTC'"}
    return column + casts.get(sql_type, "")


@pytest.mark.parametrize("compression", ["zlib", "zstd", "lz4", "snappy", "none"])
def test_every_kind_of_file(conn, compression):
    columns = Columns(TYPES)
    conn.execute(PAIR)
    create(conn, columns=columns.sql, clustered_by="id", buckets=2, compression=compression)
    values = ", ".join(comparable(f"c{n}", each[0]) for n, each in enumerate(TYPES))

    def assert_agrees(*directories):
        wait_until_tidy(conn)
        listed = conn.column("SELECT DISTINCT directory FROM acid_hive.files('t')")
        assert sorted(listed) == list(directories)
        assert merged_rows(conn, compression) == conn.rows(f"SELECT id, {values} FROM t ORDER BY 1")

    columns.load(conn, "t", 1, 1500)
    conn.execute("UPDATE t SET c2 = id WHERE id % 3 = 0")
    written = "delta_0000001_0000001_0000", "delta_0000002_0000002_0000"
    assert_agrees("delete_delta_0000002_0000002_0000", *written)
    conn.execute("DELETE FROM t WHERE id % 5 = 0")
    compact(conn, "minor")
    assert_agrees("delete_delta_0000001_0000003", "delta_0000001_0000003")
    compact(conn, "major")
    assert_agrees("base_0000003")
    conn.execute("SELECT acid_hive.insert_overwrite('t', 'SELECT * FROM t WHERE id < 500')")
    assert_agrees("base_0000004")
