"""pg_dump and pg_restore keep rows and options."""

import pytest

from belongings import SCHEMA, contents, definitions


@pytest.fixture
def source(make_cluster):
    cluster = make_cluster()
    cluster.connect().execute(SCHEMA)
    return cluster


def test_dump_and_restore(source):
    dump = source.directory / "dump"
    source.run("pg_dump", "--format=directory", "--jobs=2", "--file", dump)
    script = source.run("pg_dump").stdout
    for name in ["parallel", "single", "script"]:
        source.create_database(name, extension=False)
    source.run("pg_restore", "--exit-on-error", "--jobs=3", "--dbname=parallel", dump)
    source.run("pg_restore", "--single-transaction", "--dbname=single", dump)
    source.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", dbname="script", input=script)
    source.run("pg_restore", "--exit-on-error", "--clean", "--jobs=3", "--dbname=script", dump)

    original = source.connect()
    for name in ["parallel", "single", "script"]:
        assert definitions(source.connect(name)) == definitions(original)
        assert contents(source.connect(name)) == contents(original)
