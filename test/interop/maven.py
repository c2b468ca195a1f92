"""Jars from Maven, and Java programs that run against them."""

import fcntl
import hashlib
import os

from installation import BUILD, run_checked

BUILD_CLASSPATH = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"

# A Java process must not outlive a test that was killed.
JAVA = ["setpriv", "--pdeathsig=KILL", "java", "-Xmx1g", "-XX:TieredStopAtLevel=1"]


def mvn(pom, *arguments):
    """Tests run side by side, but Maven's local repository takes one writer."""
    (BUILD / "interop").mkdir(parents=True, exist_ok=True)
    with (BUILD / "interop/maven.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run_checked("mvn", "--batch-mode", "--quiet", "--file", pom, *arguments)


def classpath(pom):
    """The pom's dependencies, downloaded when first asked for."""
    listing = BUILD / "interop" / f"{hashlib.sha256(pom.read_bytes()).hexdigest()[:16]}.classpath"
    if not listing.exists():
        # Another test may be about to read it, so it appears whole.
        draft = listing.with_suffix(f".{os.getpid()}")
        mvn(pom, BUILD_CLASSPATH, f"-Dmdep.outputFile={draft}")
        draft.rename(listing)
    return listing.read_text()
