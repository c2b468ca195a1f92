"""Arms the fault points of a test build (src/common/fault.h)."""

from clients import wait_until
from cluster import Cluster
from installation import give_to_server_user


class Fault:
    """The next process to reach the point will "pause", raise an "error" or "kill" itself.

    As a context manager it disarms the point and ends a pause on the way out.
    """

    def __init__(self, cluster: Cluster, point: str, action: str) -> None:
        self.cluster = cluster
        self.point = point
        self.action = action
        self.directory = cluster.data_dir / "acid_hive_faults"
        self.log_position = cluster.log_position()
        self.directory.mkdir(exist_ok=True)
        for path in self.directory.glob(f"{point}.*"):
            if path.read_text() != "pause":
                path.unlink()
        self.earlier = set(self.directory.glob(f"{point}.*"))
        draft = self.directory / "draft"
        draft.write_text(action)
        give_to_server_user(self.directory)
        draft.rename(self.directory / point)
        self.pid: int | None = None

    def __enter__(self) -> "Fault":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def fired(self) -> bool:
        if self.pid is None:
            for path in set(self.directory.glob(f"{self.point}.*")) - self.earlier:
                self.pid = int(path.suffix[1:])
        return self.pid is not None

    def wait(self) -> int:
        """Wait until it has fired and, after a kill, the server has recovered.  Returns the pid."""
        wait_until(self.fired, f"a process to reach {self.point}")
        if self.action == "kill":
            self.cluster.wait_for_recovery(self.log_position)
        assert self.pid is not None
        return self.pid

    def release(self) -> None:
        if not self.fired():
            (self.directory / self.point).unlink(missing_ok=True)
        if self.fired():
            (self.directory / f"{self.point}.{self.pid}").unlink(missing_ok=True)
