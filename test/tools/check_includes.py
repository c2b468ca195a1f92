"""Check that each folder of src/ includes only the folders before it."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SRC = Path(__file__).resolve().parents[2] / "src"
LAYERS = ["common", "orc", "layout", "lock", "txn", "table", "maintenance", "wlm", "api", "hiveql"]
# These are built without PostgreSQL, and so without common/ too.
STANDALONE = ["orc", "layout"]
# PostgreSQL's headers outside its subdirectories that could be mistaken for the system's.
POSTGRES_HEADER = re.compile(r"(c|postgres\w*|pg_\w+|fmgr|funcapi|miscadmin|port|varatt)\.h")
SYSTEM_DIRECTORIES = ("sys/", "arpa/", "protobuf-c/", "sanitizer/")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def owning_folder(header: str, including: Path) -> str | None:
    """The folder of src/ that has the header, or None if it is not ours."""
    source = re.sub(r"\.pb-c\.h$", ".proto", header)
    for base in (including.parent, SRC):
        path = Path(os.path.normpath(base / source))
        if path.exists() and path.is_relative_to(SRC):
            return path.relative_to(SRC).parts[0]
    return None


def is_system_header(bracket: str, header: str) -> bool:
    if bracket != "<":
        return False
    if "/" in header:
        return header.startswith(SYSTEM_DIRECTORIES)
    return not POSTGRES_HEADER.fullmatch(header)


def violations(path: Path) -> Iterator[tuple[int, str]]:
    folder, *rest = path.relative_to(SRC).parts
    if not rest:
        return  # Start-up calls every part.
    if folder not in LAYERS:
        yield 1, f"{folder}/ has no place in the include order"
        return
    order = STANDALONE if folder in STANDALONE else LAYERS
    allowed = order[: order.index(folder) + 1]

    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not (include := INCLUDE.match(line)):
            continue
        bracket, header = include.groups()
        owner = owning_folder(header, path)
        if owner is not None and owner not in allowed:
            yield number, f"{folder}/ may not include {header}"
        elif owner is None and folder in STANDALONE and not is_system_header(bracket, header):
            yield number, f"{folder}/ is plain C and may not include {header}"


def main() -> None:
    found = [
        f"{name}:{number}: {message}"
        for name in sys.argv[1:]
        for number, message in violations(Path(name).resolve())
    ]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
