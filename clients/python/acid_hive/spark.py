"""A snapshot of a table as a DataFrame, which Spark's executors read from its files."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import reduce
from urllib.parse import unquote, urlsplit

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from acid_hive.client import Client
from acid_hive.errors import Error
from acid_hive.listing import File, Listing, StoredType, leased_listing
from acid_hive.spark_types import converted, has_timestamps, parsed, spark_type

_IDENTITY = ["originalTransaction", "bucket", "rowId"]
_EVENT_HEADER = {
    "operation": "int",
    "originalTransaction": "bigint",
    "bucket": "int",
    "rowId": "bigint",
    "currentTransaction": "bigint",
}
_NO_ROW = {"fields": [{"name": "acid_hive_nothing", "type": "int"}]}
_UTC_ZONES = {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Universal", "Etc/Universal", "Z"}

# Whatever the session says, a file that cannot be read must not turn into fewer rows.
_STRICT = {"ignoreMissingFiles": "false", "ignoreCorruptFiles": "false"}


@contextmanager
def snapshot(
    client: Client,
    spark: SparkSession,
    table: str,
    *,
    partitions: Collection[str] | None = None,
    wait: float | None = None,
    ttl: float | None = None,
) -> Iterator[DataFrame]:
    """The table's rows as of now.  The DataFrame can be used until the end of the block.

    `table` is spelled as in SQL.  `partitions`, if given, has names from acid_hive.partitions().
    """
    with leased_listing(client, table, wait=wait, ttl=ttl) as listing:
        files = [f for f in listing.files if partitions is None or f.partition in partitions]
        yield _live_rows(spark, listing, files)


def read_table(
    client: Client,
    spark: SparkSession,
    table: str,
    *,
    partitions: Collection[str] | None = None,
    wait: float | None = None,
    ttl: float | None = None,
) -> DataFrame:
    """Like snapshot(), but the DataFrame can be used until the client is closed."""
    return client.keep(snapshot(client, spark, table, partitions=partitions, wait=wait, ttl=ttl))


def _live_rows(spark: SparkSession, listing: Listing, files: list[File]) -> DataFrame:
    by_type: defaultdict[str, list[File]] = defaultdict(list)
    for file in files:
        by_type[json.dumps(file.stored_type)].append(file)
    delete_files = by_type.pop("null", [])
    if not by_type:
        return spark.createDataFrame([], spark_type(listing.stored_type))
    if any(has_timestamps(group[0].stored_type) for group in by_type.values()):
        _require_utc(spark)

    rows = reduce(DataFrame.union, (_rows(spark, listing, group) for group in by_type.values()))
    if delete_files:
        deletes = _events(spark, delete_files, _NO_ROW).select("partition", *_IDENTITY)
        rows = rows.join(deletes, ["partition", *_IDENTITY], "left_anti")
    fields = listing.stored_type["fields"]
    return rows.select([F.col(f"field_{field['id']}").alias(field["name"]) for field in fields])


def _require_utc(spark: SparkSession) -> None:
    """ORC's reader moves each timestamp into the zone of its JVM, which cannot be undone."""
    default_zone = "reflect('java.time.ZoneId', 'systemDefault')"
    ((zone,),) = spark.range(1).selectExpr(default_zone).collect()
    if zone not in _UTC_ZONES:
        raise Error(
            f"the executors' time zone is {zone}, which would shift timestamps: add"
            " -Duser.timezone=UTC to spark.executor.extraJavaOptions (or the driver's, if local)"
        )


def _urls(files: list[File]) -> list[str]:
    return ["file:" + re.sub(r"[][{}*?\\]", r"\\\g<0>", file.path) for file in files]


def _events(spark: SparkSession, files: list[File], row_type: StoredType) -> DataFrame:
    """The events in files of one type, with their partition."""
    fields = [{"name": name, "type": type} for name, type in _EVENT_HEADER.items()]
    schema = spark_type({"fields": [*fields, {"name": "row", "type": row_type}]})
    events = spark.read.options(**_STRICT).schema(schema).orc(_urls(files))

    # ORC's reader takes any schema but a whole event's, and any filter, to be about the row.  This
    # is always true, but it uses every field and, not being deterministic, lets no filter past.
    is_null = F.col("row").isNull().cast("int")
    events = events.where(F.greatest(*_EVENT_HEADER, is_null, F.spark_partition_id()) >= 0)
    if not files[0].partition:
        return events.withColumn("partition", F.lit(""))
    origins = F.broadcast(_origins(spark, files))
    return events.select("*", "_metadata.file_path").join(origins, "file_path")


def _origins(spark: SparkSession, files: list[File]) -> DataFrame:
    """Each file's partition, by the path as Spark escapes it."""
    by_path = {file.path: file for file in files}
    listed = spark.read.options(**_STRICT).format("binaryFile").load(_urls(files))
    origins = []
    for (url,) in listed.select("_metadata.file_path").collect():
        file = by_path.pop(unquote(urlsplit(url).path))
        origins.append((url, file.partition, file.partition_values))
    if by_path:
        raise Error(f"Spark did not list {next(iter(by_path))}")
    return spark.createDataFrame(origins, "file_path string, partition string, key array<string>")


def _rows(spark: SparkSession, listing: Listing, files: list[File]) -> DataFrame:
    """The rows of files of one type, with today's columns named by their ids."""
    row_type = files[0].stored_type
    stored = {field["id"]: field for field in row_type["fields"]}

    def column(id: int, name: str, type: StoredType) -> Column:
        if id in listing.partition_ids:
            return parsed(F.col("key")[listing.partition_ids.index(id)], type)
        if id in stored:
            return converted(F.col("row").getField(stored[id]["name"]), stored[id]["type"], type)
        default = listing.added_defaults.get(id)
        if default is None:
            return F.lit(None).cast(spark_type(type))
        if not isinstance(type, str) or (type == "binary" and not default.startswith("\\x")):
            raise Error(f'column "{name}" was added with a default: VACUUM FULL the table')
        return parsed(F.lit(default), type)

    columns = [column(**f).alias(f"field_{f['id']}") for f in listing.stored_type["fields"]]
    return _events(spark, files, row_type).select("partition", *_IDENTITY, *columns)
