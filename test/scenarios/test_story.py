"""What a new user sees first: the demo and the README's example."""

import re

import story
from support import ROOT


def test_story(make_cluster, capsys):
    story.play(make_cluster(story.SETTINGS).create_database("demo"))
    assert "checks passed" in capsys.readouterr().out


def test_readme_example(db):
    """A comment that follows a query is the result that it must give."""
    example = re.search(r"```sql\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    connection = db.connect()
    compared = 0
    for statement, shown in re.findall(r"(?s)(.*?);[ ]*(?:-- ([^\n]*))?\n", example):
        cursor = connection.execute(statement)
        if shown:
            assert ", ".join(" ".join(map(str, row)) for row in cursor) == shown, statement
            compared += 1
    assert compared == example.count("--") > 0
