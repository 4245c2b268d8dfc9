"""The soak's real Redis and PostgreSQL. calls.h has their ports too."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from nodes import HOST, SoakError, is_alive, wait_for


class Store:
    """A server that is another project's, so only the faults that need nothing of it apply."""

    def __init__(self, name: str, port: int, command: Sequence[str], ready: str, folder: Path) -> None:
        self.name = name
        self.ports = [port]
        self._command = command
        self._ready = ready
        self._log = folder / f"{name}.log"
        self._log.touch()
        self.start()

    def start(self) -> None:
        before = self._log.read_text().count(self._ready)
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, cwd="/")
        wait_for(f"{self.name} to start", lambda: self._log.read_text().count(self._ready) > before)

    def signal_all(self, number: int) -> None:
        os.kill(self._process.pid, number)
        for child in self._children():
            with suppress(ProcessLookupError):
                os.kill(child, number)

    def kill(self) -> None:
        os.kill(self._process.pid, signal.SIGSTOP)  # So that it starts no more children.
        children = self._children()
        self.signal_all(signal.SIGKILL)
        self._process.wait()
        wait_for(f"the end of {self.name}", lambda: not any(map(is_alive, children)))

    def _children(self) -> list[int]:
        pid = self._process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def _program(name: str, unpacked: Path) -> str:
    folders = [unpacked / "bin", *unpacked.glob("lib/postgresql/*/bin"), os.environ["PATH"]]
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return found
    raise SoakError(f"{name} was not found")


def start_stores(programs: Path, folder: Path) -> list[Store]:
    unpacked = programs.parents[1] / "servers/usr"
    redis = [_program("redis-server", unpacked), "--bind", HOST, "--port", "9020", "--save", ""]
    # PostgreSQL refuses to run as root, which this is in the soak's namespace.
    as_user = ["unshare", "--map-user=1", "--map-group=1"]
    initdb = Path(_program("initdb", unpacked)).resolve()
    data = str(folder / "postgres")
    subprocess.run([*as_user, initdb, "--no-sync", "--no-locale", "--auth=trust", "-U", "soak", data],
                   check=True, cwd="/", stdout=subprocess.DEVNULL)
    postgres = [*as_user, str(initdb.with_name("postgres")), "-D", data, "-h", HOST, "-k", "", "-p", "9021",
                "-c", "fsync=off", "-c", "dynamic_shared_memory_type=mmap"]
    return [Store("Redis", 9020, redis, "Ready to accept connections", folder),
            Store("PostgreSQL", 9021, postgres, "ready to accept connections", folder)]
