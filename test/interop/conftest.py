"""Each release of Hive, for the tests of its files."""

import pytest

from hive_files import RELEASES, running_hive


@pytest.fixture(scope="module", params=RELEASES, ids="hive{}".format)
def hive(request, tmp_path_factory):
    with running_hive(request.param, tmp_path_factory.mktemp("hive")) as running:
        yield running
