"""What a new user sees first: the demo."""

import story


def test_story(make_cluster, capsys):
    story.play(make_cluster(story.SETTINGS).create_database("demo"))
    assert "checks passed" in capsys.readouterr().out
