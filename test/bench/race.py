"""Times rivals in turn, so that whatever else the machine does falls on all of them alike."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from clients import Connection

# Given the round's number, does the work once and returns its cost and its answer.
Rival = Callable[[int], tuple[float, object]]


@dataclass
class Outcome:
    """Each rival's median cost, and each round's first cost over its second."""

    first: float
    second: float
    ratios: list[float]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)


def outcome_of(firsts: list[float], seconds: list[float]) -> Outcome:
    ratios = [first / second for first, second in zip(firsts, seconds, strict=True)]
    return Outcome(statistics.median(firsts), statistics.median(seconds), ratios)


def require_equal(first: object, second: object) -> None:
    if first != second:
        raise SystemExit(f"the answers differ:\n{first}\n{second}")


def race(first: Rival, second: Rival, rounds: int) -> Outcome:
    firsts: list[float] = []
    seconds: list[float] = []
    for number in range(rounds):
        turns = [(first, firsts), (second, seconds)]
        answers = []
        for rival, costs in reversed(turns) if number % 2 else turns:
            cost, answer = rival(number)
            costs.append(cost)
            answers.append(answer)
        require_equal(*answers)
    return outcome_of(firsts, seconds)


def elapsed_seconds(_: Connection) -> float:
    return time.perf_counter()


def backend_cpu_seconds(conn: Connection) -> float:
    return int(Path(f"/proc/{conn.pid}/schedstat").read_text().split()[0]) / 1e9


def peak_bytes(conn: Connection) -> int:
    status = Path(f"/proc/{conn.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def factor(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:#.3g}" if ratio >= 1 else f"{ratio:.2g}"


class Report:
    """Prints Markdown tables, and remembers the targets that were missed."""

    def __init__(self) -> None:
        self.missed: list[str] = []
        self._columns: tuple[str, ...] = ()

    def heading(self, *columns: str) -> None:
        if columns != self._columns:
            self._columns = columns
            print(f"\n| {' | '.join(columns)} | Ratio | Its range | Target |")
            print("|---|---:|---:|---:|---:|---:|")

    def add(
        self,
        title: str,
        outcome: Outcome,
        unit: Callable[[float], str] = duration,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        ratios = outcome.ratios
        spread = f"{factor(min(ratios))} to {factor(max(ratios))}" if len(ratios) > 1 else ""
        target = f"≥ {at_least}" if at_least else f"≤ {at_most}" if at_most else ""
        if (at_least and outcome.ratio < at_least) or (at_most and outcome.ratio > at_most):
            self.missed.append(title)
            target += ", **missed**"
        cells = [title, unit(outcome.first), unit(outcome.second), f"{factor(outcome.ratio)}×"]
        print(f"| {' | '.join([*cells, spread, target])} |", flush=True)
