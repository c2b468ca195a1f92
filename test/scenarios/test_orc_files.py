"""src/orc against other implementations: Apache ORC's examples, Hive's files and pyarrow."""

import gzip
import json
import math
import os
import random
import re
import struct
import subprocess
from datetime import date, datetime, timedelta, timezone
from decimal import Context, Decimal
from zoneinfo import ZoneInfo

import pytest

from support import ROOT

COMPRESSIONS = ["none", "zlib", "snappy", "lz4", "zstd"]
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
EXAMPLES = [
    "TestOrcFile.columnProjection",
    "TestOrcFile.emptyFile",
    "TestOrcFile.metaData",
    "TestOrcFile.test1",
    "TestOrcFile.testDate1900",
    "TestOrcFile.testMemoryManagementV11",
    "TestOrcFile.testMemoryManagementV12",
    "TestOrcFile.testPredicatePushdown",
    "TestOrcFile.testSnappy",
    "TestOrcFile.testStringAndBinaryStatistics",
    "TestOrcFile.testTimestamp",
    "TestOrcFile.testUnionAndTimestamp",
    "TestStringDictionary.testRowIndex",
    "TestVectorOrcFile.testLz4",
    "decimal",
    "orc-file-11-format",
    "orc_split_elim_new",
]


class Tool:
    def __call__(self, *arguments):
        command = [ROOT / "build/tool/orc_tool", *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def info(self, path):
        return json.loads(self("info", path))

    def lines(self, path, *ranges):
        return self("rows", path, *ranges).splitlines()

    def rows(self, path):
        return json.loads("[" + ",".join(self.lines(path)) + "]", parse_constant=str)

    def check_seeking(self, path):
        lines = self.lines(path)
        generator = random.Random(1)
        firsts = [generator.randrange(len(lines)) for _ in range(40 if lines else 0)]
        ranges = [(first, min(generator.randint(1, 30), len(lines) - first)) for first in firsts]
        expected = [line for first, count in ranges for line in lines[first : first + count]]
        assert self.lines(path, *(number for pair in ranges for number in pair)) == expected


@pytest.fixture(scope="module")
def tool():
    command = ["make", "-s", "-f", "test/tools/orc_tool.mk"]
    subprocess.run(command, cwd=ROOT, check=True, env=os.environ | {"MAKEFLAGS": ""})
    return Tool()


@pytest.fixture(scope="module")
def pa():
    pytest.importorskip("pyarrow.orc")
    return pytest.importorskip("pyarrow")


def parse_type(text):
    """Hive's spelling as (kind, {name or position: type})."""
    tokens = re.findall(r"\w+:|[^<>,(]+(?:\([\d,]+\))?|[<>,]", text)[::-1]

    def parse():
        kind, children = tokens.pop().partition("(")[0], {}
        if kind in ("struct", "array", "map", "uniontype"):
            while tokens.pop() != ">":
                name = tokens.pop()[:-1] if kind == "struct" else len(children)
                children[name] = parse()
        return kind, children

    return parse()


def wall_clock(seconds, nanos, zone):
    """The recipe of orc_reader_time_zone."""
    instant = EPOCH + timedelta(seconds=seconds) - datetime(2015, 1, 1, tzinfo=zone).utcoffset()
    fraction = f"{nanos:09}".rstrip("0") or "0"
    return f"{instant.astimezone(zone):%Y-%m-%d %H:%M:%S}.{fraction}"


def matches(ours, theirs, orc_type, zone):
    """Compare a value of orc_tool's with one that Apache ORC's own tool printed."""
    kind, children = orc_type
    if ours is None or theirs is None:
        return ours is theirs

    def parts_match(triples):
        return all(matches(mine, other, child, zone) for mine, other, child in triples)

    match kind:
        case "struct":
            return list(ours) == list(theirs) and parts_match(
                zip(ours.values(), theirs.values(), children.values(), strict=True)
            )
        case "array":
            return parts_match((*pair, children[0]) for pair in zip(ours, theirs, strict=True))
        case "map":
            return all(
                parts_match(zip(mine, other.values(), children.values(), strict=True))
                for mine, other in zip(ours, theirs, strict=True)
            )
        case "uniontype":
            tag, value = ours
            return tag == theirs["tag"] and matches(value, theirs["value"], children[tag], zone)
        case "float" | "double":
            return math.isclose(ours, theirs, rel_tol=1e-6 if kind == "float" else 1e-13)
        case "decimal":
            # That tool cuts the decimals of Hive 0.11 to six places.
            places = -Decimal(theirs).as_tuple().exponent
            return Decimal(ours[: ours.index(".") + 1 + places]) == theirs
        case "date":
            return str(date(1970, 1, 1) + timedelta(days=ours)) == theirs
        case "timestamp":
            return wall_clock(*ours, zone) == theirs
        case "binary":
            return list(ours.encode("latin-1")) == theirs
    return ours == theirs


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_gives_its_expected_rows(tool, shared, tmp_path, name):
    path = shared / f"data/orc/{name}.orc"
    info = tool.info(path)
    orc_type, zone = parse_type(info["type"]), ZoneInfo(info["time_zone"])
    with gzip.open(shared / f"data/orc/expected/{name}.jsn.gz") as lines:
        expected = [json.loads(line, parse_float=Decimal) for line in lines]
    for ours, theirs in zip(tool.rows(path), expected, strict=True):
        assert matches(ours, theirs, orc_type, zone), (ours, theirs)
    tool.check_seeking(path)

    tool("copy", path, tmp_path / "copy", "zlib")
    assert tool.lines(tmp_path / "copy") == tool.lines(path)


def hive_files(shared):
    """All but the unclosed one, which has to be cut to its flushed length."""
    paths = sorted(path for path in (shared / "data/acid-tables").rglob("*") if path.is_file())
    return [
        path
        for path in paths
        if path.read_bytes()[:3] == b"ORC"
        and not path.with_name(f"{path.name}_flush_length").exists()
    ]


def test_every_hive_file_is_read(tool, shared):
    paths = hive_files(shared)
    assert len(paths) > 100
    for path in paths:
        info = tool.info(path)
        assert len(tool.lines(path)) == info["rows"]
        assert info["hybrid_calendar"]
        tool.check_seeking(path)


def test_unclosed_hive_file_is_read_up_to_each_flush(tool, shared, tmp_path):
    (lengths,) = (shared / "data/acid-tables").rglob("*_flush_length")
    content = lengths.with_name(lengths.name.removesuffix("_flush_length")).read_bytes()
    counts = []
    for (length,) in struct.iter_unpack(">q", lengths.read_bytes()[8:]):
        (tmp_path / "part").write_bytes(content[:length])
        counts.append(len(tool.rows(tmp_path / "part")))
    assert counts == sorted(set(counts))
    assert counts[-1] >= 6


def arrow_values(pa, array):
    """An Arrow array in the terms of orc_tool."""
    kind, types = array.type, pa.types

    def convert(function, source=array):
        return [None if value is None else function(value) for value in source.to_pylist()]

    def unless_null(values):
        return [
            v if ok else None for v, ok in zip(values, array.is_valid().to_pylist(), strict=True)
        ]

    if types.is_struct(kind):
        fields = [arrow_values(pa, array.field(i)) for i in range(kind.num_fields)]
        names = [field.name for field in kind]
        return unless_null(dict(zip(names, row, strict=True)) for row in zip(*fields, strict=True))
    if types.is_map(kind) or types.is_list(kind):
        items, offsets = arrow_values(pa, array.values), array.offsets.to_pylist()
        items = [list(item.values()) for item in items] if types.is_map(kind) else items
        return unless_null(items[offsets[i] : offsets[i + 1]] for i in range(len(array)))
    if types.is_timestamp(kind):
        return convert(lambda nanos: list(divmod(nanos, 10**9)), array.cast(pa.int64()))
    if types.is_date(kind):
        return array.cast(pa.int32()).to_pylist()
    if types.is_string(kind) or types.is_binary(kind):
        return convert(lambda value: value.decode("latin-1"), array.cast(pa.binary()))
    if types.is_decimal(kind):
        return convert(lambda value: f"{value:f}")
    if types.is_floating(kind):
        return convert(lambda value: value if math.isfinite(value) else json.dumps(value))
    return array.to_pylist()


def arrow_rows(pa, table):
    return [
        row for batch in table.to_batches() for row in arrow_values(pa, batch.to_struct_array())
    ]


def test_samples_are_read_as_pyarrow_reads_them(tool, pa, shared):
    for path in [shared / "data/orc/TestVectorOrcFile.testZstd.0.12.orc", *hive_files(shared)]:
        assert tool.rows(path) == arrow_rows(pa, pa.orc.ORCFile(path).read()), path


@pytest.fixture(scope="module")
def table(pa):
    """Two row groups of every type, in stretches that call for different runs."""
    generator = random.Random(7)
    count = 10_700

    def integers(bits):
        low, high = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
        values = [low, high, 0]
        while len(values) < count:
            value, spread = generator.randint(low, high), 2 ** generator.randrange(bits)
            shape = generator.choice(["same", "steps", "rising", "falling", "near", "outliers"])
            for _ in range(generator.choice([1, 3, 11, 200, 700])):
                noise = generator.randrange(spread) if shape != "same" else 0
                value += {"steps": spread, "rising": noise, "falling": -noise}.get(shape, 0)
                outlier = shape == "outliers" and generator.random() < 0.03
                noise = noise if shape == "near" or outlier else noise % 4 * (shape == "outliers")
                values.append(min(max(value + noise, low), high))
        return values[:count]

    def column(values, kind):
        return pa.array([None if generator.random() < 0.1 else v for v in values], kind)

    def decimals(bits, scale):
        return [Decimal(value).scaleb(-scale, Context(prec=38)) for value in integers(bits)]

    def reals():
        return [math.nan, math.inf, -math.inf, *(value / 8 for value in integers(20)[3:])]

    rounded = [value - value % 10 ** generator.randrange(10) for value in integers(63)]
    nanos = [-1, -500_000_000, -999_999_000, -1_500_000_000, -1_999_999_000] * 3 + rounded[15:]
    words = ["", "a", "é" * 700, "Virginia", "Ohio", "\U0010ffff" * 300]
    return pa.table(
        {
            "boolean": column([value % 2 == 0 for value in integers(8)], pa.bool_()),
            "tinyint": column(integers(8), pa.int8()),
            "smallint": column(integers(16), pa.int16()),
            "int": pa.array(integers(32), pa.int32()),
            "bigint": column(integers(64), pa.int64()),
            "float": column(reals(), pa.float32()),
            "double": column(reals(), pa.float64()),
            "narrow": column(decimals(49, 2), pa.decimal128(15, 2)),
            "wide": column(decimals(126, 10), pa.decimal128(38, 10)),
            "repeated": column(
                [words[v % 6 if v % 50 < 6 else 3] for v in integers(16)], pa.string()
            ),
            "distinct": column([f"row {i} é" for i in range(count)], pa.string()),
            "binary": column([generator.randbytes(v % 9) for v in integers(8)], pa.binary()),
            "date": column(integers(32), pa.date32()),
            "timestamp": column(nanos, pa.timestamp("ns")),
            "instant": column(nanos, pa.timestamp("ns", "UTC")),
            "array": column([[v, None][: v % 3] for v in integers(32)], pa.list_(pa.int32())),
            "map": column(
                [[(str(v % 7), v)][: v % 2] for v in integers(16)], pa.map_(pa.string(), pa.int16())
            ),
            "struct": column(
                [{"x": v if v % 5 else None, "y": str(v)} for v in integers(32)],
                pa.struct([("x", pa.int32()), ("y", pa.string())]),
            ),
            "nothing": pa.nulls(count, pa.string()),
        }
    )


@pytest.fixture(scope="module")
def expected(pa, table):
    return arrow_rows(pa, table)


@pytest.mark.parametrize("version", ["0.11", "0.12"])
@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_we_read_what_pyarrow_writes(tool, pa, table, expected, tmp_path, compression, version):
    path = tmp_path / "theirs"
    pa.orc.write_table(
        table,
        path,
        compression="uncompressed" if compression == "none" else compression,
        file_version=version,
        dictionary_key_size_threshold=0.5,
        row_index_stride=1000,
    )
    assert tool.rows(path) == expected
    assert not tool.info(path)["hybrid_calendar"]
    tool.check_seeking(path)


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_pyarrow_reads_what_we_write(tool, pa, table, expected, tmp_path, compression):
    pa.orc.write_table(table, tmp_path / "theirs")
    tool("copy", tmp_path / "theirs", tmp_path / "ours", compression)
    file = pa.orc.ORCFile(tmp_path / "ours")
    assert file.compression.lower() == compression.replace("none", "uncompressed")
    assert file.schema == table.schema
    assert arrow_rows(pa, file.read()) == expected


def test_our_statistics_agree_with_those_of_pyarrow(tool, pa, table, tmp_path):
    names = ["boolean", "tinyint", "bigint", "double", "narrow", "wide", "distinct", "date"]
    pa.orc.write_table(table.select(names).slice(3), tmp_path / "theirs")
    tool("copy", tmp_path / "theirs", tmp_path / "ours", "zlib")
    statistics = tool.info(tmp_path / "ours")["statistics"]
    assert statistics == tool.info(tmp_path / "theirs")["statistics"]
    assert all("minimum" in column for column in statistics)
