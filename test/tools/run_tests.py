"""Run the test suites side by side, and end with the line "N passed, N failed"."""

import argparse
import os
import re
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from installation import CORES, HarnessError, Installation
from suites import DEFAULT_SUITES, SUITES, Job, Outcome


def report(job: Job, outcome: Outcome, seconds: float) -> str:
    verdict = "FAIL" if outcome.failed else "ok" if outcome.passed else "skip"
    tally = f"{outcome.passed}/{outcome.passed + outcome.failed}"
    lines = [f"{verdict:4}  {job.name:48} {tally:>9} {seconds:6.1f} s"]
    lines += [f"      skipped {count}: {why}" for why, count in Counter(outcome.skips).items()]
    if os.environ.get("VERBOSE"):
        lines.append(outcome.output)
    elif outcome.failed:
        lines.append(re.sub(r"(?m)^ok \d.*\n", "", outcome.output))
    return "\n".join(lines) + "\n"


def run_job(job: Job) -> Outcome:
    outcome = Outcome()
    started = time.monotonic()
    try:
        job.run(outcome)
    except HarnessError as error:
        outcome.fail(str(error))
    except Exception:
        outcome.fail(traceback.format_exc())
    print(report(job, outcome, time.monotonic() - started), end="", flush=True)
    return outcome


def run_suites(suites: list[str], names: list[str]) -> list[Outcome]:
    jobs = [job for suite in suites for job in SUITES[suite](names)]
    if not jobs:
        raise HarnessError("there are no such tests")
    if not set(suites) <= {"unit", "fuzz"}:
        Installation("test").prepare()
    pool = ThreadPoolExecutor(int(os.environ.get("JOBS", min(CORES, 4))))
    try:
        return list(pool.map(run_job, jobs))
    finally:
        pool.shutdown(cancel_futures=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suite", nargs="?", choices=SUITES, help="by default, all but fuzz and interop"
    )
    parser.add_argument("names", nargs="*", help="tests of that suite")
    arguments = parser.parse_args()
    suites = [arguments.suite] if arguments.suite else list(DEFAULT_SUITES)
    try:
        outcomes = run_suites(suites, arguments.names)
    except HarnessError as error:
        print(error)
        outcomes = [Outcome(failed=1)]

    if skipped := sum(len(outcome.skips) for outcome in outcomes):
        print(f"{skipped} skipped")
    failed = sum(outcome.failed for outcome in outcomes)
    print(f"{sum(outcome.passed for outcome in outcomes)} passed, {failed} failed")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
