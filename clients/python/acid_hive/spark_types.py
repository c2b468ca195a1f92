"""Stored types as Spark's, and values of an older stored type as today's."""

import re
from typing import Any

from pyspark.sql import Column, types
from pyspark.sql import functions as F

from acid_hive.errors import Error
from acid_hive.listing import StoredType

_SIMPLE: dict[str, types.DataType] = {
    "boolean": types.BooleanType(),
    "smallint": types.ShortType(),
    "int": types.IntegerType(),
    "bigint": types.LongType(),
    "float": types.FloatType(),
    "double": types.DoubleType(),
    "string": types.StringType(),
    "varchar": types.StringType(),
    "char": types.StringType(),
    "binary": types.BinaryType(),
    "date": types.DateType(),
    "timestamp": types.TimestampType(),
}


def spark_type(type: StoredType) -> Any:
    if isinstance(type, str):
        name, *numbers = re.findall(r"\w+", type)
        return types.DecimalType(*map(int, numbers)) if name == "decimal" else _SIMPLE[name]
    if "element" in type:
        return types.ArrayType(spark_type(type["element"]))
    for field in type["fields"]:
        if "`" in field["name"]:
            raise Error(f'Spark would read "{field["name"]}" as null, because of the backtick')
    fields = [types.StructField(each["name"], spark_type(each["type"])) for each in type["fields"]]
    return types.StructType(fields)


def has_timestamps(type: StoredType) -> bool:
    if isinstance(type, str):
        return type == "timestamp"
    if "element" in type:
        return has_timestamps(type["element"])
    return any(has_timestamps(field["type"]) for field in type["fields"])


def parsed(text: Column, type: str) -> Column:
    """The value of PostgreSQL's text for it."""
    if type == "binary":
        return F.unhex(F.replace(text, F.lit("\\x")))
    if type == "timestamp":
        # One with no zone is in UTC, as in the files, and not in the session's zone.
        text = F.regexp_replace(text, r"^(\S+ [\d:.]+)$", "$1Z")
    return text.cast(spark_type(type))


def converted(value: Column, old: StoredType, new: StoredType) -> Column:
    if old == new:
        return value
    if isinstance(old, str) and isinstance(new, str) and "binary" not in (old, new):
        return value.cast(spark_type(new))
    if isinstance(old, str) or isinstance(new, str):
        raise Error(f"old files have {old} where the table has {new}: VACUUM FULL the table")
    if "element" in new:
        return F.transform(value, lambda each: converted(each, old["element"], new["element"]))

    stored = {field["id"]: field for field in old["fields"]}

    def attribute(id: int, name: str, type: StoredType) -> Column:
        if id not in stored:
            return F.lit(None).cast(spark_type(type)).alias(name)
        return converted(value.getField(stored[id]["name"]), stored[id]["type"], type).alias(name)

    return F.when(value.isNotNull(), F.struct(*[attribute(**field) for field in new["fields"]]))
