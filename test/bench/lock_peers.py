"""Hive's TxnHandler and a ZooKeeper server with Curator, for locks.py.  Needs Maven and JDK 17."""

import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clients import wait_until
from cluster import Cluster
from installation import BUILD, SUPERUSER, HarnessError, run_checked

SOURCES = Path(__file__).parent / "peers"
JARS = BUILD / "lock-peers" / "jars"
JAVA = ["setpriv", "--pdeathsig=KILL", "java", "-Xmx1g", "-cp", f"{JARS}/*"]
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"

# Takes a workload, clients, names and seconds; gives cycles a second.
Measure = Callable[[str, int, int, float], float]


def start_zookeeper(directory: Path, stack: ExitStack) -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host, port = probe.getsockname()
    config = directory / "zoo.cfg"
    config.write_text(
        f"dataDir={directory}\nclientPortAddress={host}\nclientPort={port}\n"
        "admin.enableServer=false\n"
    )
    main = "org.apache.zookeeper.server.ZooKeeperServerMain"
    stack.callback(stack.enter_context(subprocess.Popen([*JAVA, main, str(config)])).kill)

    def listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((host, port)) == 0

    wait_until(listening, "ZooKeeper to start")
    return f"{host}:{port}"


@contextmanager
def running_peers(cluster: Cluster) -> Iterator[Measure]:
    """Hive keeps its tables in the cluster, and ZooKeeper its log on the same disk."""
    run_checked("mvn", "-B", "-f", SOURCES / "pom.xml", COPY_JARS, f"-DoutputDirectory={JARS}")
    metastore = cluster.create_database("metastore", extension=False)
    metastore.run("psql", "-v", "ON_ERROR_STOP=1", "-f", SOURCES / "metastore.sql")
    with ExitStack() as stack:
        zookeeper = start_zookeeper(cluster.make_directory("zookeeper"), stack)
        url = f"jdbc:postgresql://127.0.0.1:{cluster.port}/metastore"
        command = [*JAVA, str(SOURCES / "LockPeers.java"), url, SUPERUSER, zookeeper]
        driver = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        stack.callback(stack.enter_context(driver).kill)

        def measure(workload: str, clients: int, names: int, seconds: float) -> float:
            assert driver.stdout
            print(workload, clients, names, seconds, file=driver.stdin, flush=True)
            answer = driver.stdout.readline()
            if not answer:
                raise HarnessError(f"{workload} failed")
            return float(answer)

        yield measure
