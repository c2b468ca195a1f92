"""The manual's Python examples, and what they connect to."""

import re

from psycopg.conninfo import make_conninfo

from installation import ROOT, SUPERUSER


def conninfo(cluster, dbname="postgres", **more):
    host = cluster.environment()["PGHOST"]
    address = {"host": host, "port": cluster.port, "user": SUPERUSER, "dbname": dbname}
    return make_conninfo(**(address | more))


def python_examples(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / page).read_text())
