"""The soak's processes: how they are started, and what can be read of them."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Protocol

HOST = "127.0.0.1"
PATIENCE_SECONDS = 30
SLACK_MEBIBYTES = 32
"""What a server may keep beyond its baseline: its caches of stacks and buffers, and malloc's."""
LISTENERS = {"secure-frames": 200, "web": 300, "secure-web": 400}
"""How far each one's port is from the main one's, as in protocol.h."""
CERTIFICATE = "certificate.pem"


class SoakError(Exception):
    """The soak has found a fault."""


def wait_for(what: str, holds: Callable[[], bool]) -> None:
    end = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > end:
            raise SoakError(f"waited {PATIENCE_SECONDS} s in vain for {what}")
        time.sleep(0.02)


def is_alive(pid: int) -> bool:
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


class Victim(Protocol):
    """Whatever a fault can befall."""

    name: str
    ports: list[int]

    def start(self) -> None: ...

    def kill(self) -> None: ...

    def signal_all(self, number: int) -> None: ...


def make_certificate(folder: Path) -> None:
    """A self-signed one for HOST, with its key in the same file."""
    file = str(folder / CERTIFICATE)
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
               "-subj", "/CN=soak", "-addext", f"subjectAltName=IP:{HOST}", "-out", file, "-keyout", file]
    subprocess.run(command, check=True, capture_output=True)


@dataclass(frozen=True)
class Footprint:
    mebibytes: int
    descriptors: int
    micro_threads: int

    def is_back_at(self, baseline: "Footprint") -> bool:
        return (self.descriptors <= baseline.descriptors and self.micro_threads <= baseline.micro_threads
                and self.mebibytes <= baseline.mebibytes + SLACK_MEBIBYTES)


class Server:
    """A soak_server with two workers, in a process group of its own."""

    def __init__(self, programs: Path, folder: Path, port: int, mode: str, flags: Sequence[str]) -> None:
        self.port = port
        self.ports = [port, *(port + offset for offset in LISTENERS.values())]
        self.mode = mode
        self.address = f"{HOST}:{port}"
        self.name = f"{'middle tier' if '--next' in flags else 'backend'} {port} ({mode})"
        self.log = folder / f"{port}.log"
        self.workers_killed = 0
        self._config = folder / f"{port}.toml"
        self._pid_file = folder / f"{port}.pid"
        self._admin_port = port + 100
        self._command = [
            str(programs / "soak_server"), "--listen", self.address, "--admin", f"{HOST}:{self._admin_port}",
            "--mode", mode, "--workers", "2", "--trusted", str(folder / CERTIFICATE),
            "--timeouts.drain", "3s",
            "--timeouts.idle", "2s",  # Only this ends a connection whose peer's last packet was lost.
            "--config", str(self._config), "--pid-file", str(self._pid_file), *flags,
        ]
        for listener, offset in LISTENERS.items():
            self._command += [f"--listeners.{listener}", f"{HOST}:{port + offset}"]
            if listener.startswith("secure"):
                self._command += [f"--tls.listeners.{listener}.certificate", str(folder / CERTIFICATE)]
        self._config.touch()
        self.start()

    def start(self) -> None:
        self._pid_file.unlink(missing_ok=True)
        with self.log.open("a") as log:
            self._first = subprocess.Popen(self._command, stdout=log, stderr=log, start_new_session=True)
        self._await_master(other_than=0)

    def _await_master(self, other_than: int) -> None:
        def has_taken_over() -> bool:
            with suppress(FileNotFoundError, ValueError):
                self.master = int(self._pid_file.read_text())
                return self.master != other_than
            return False

        wait_for(f"a new master of the {self.name}", has_taken_over)

    def workers(self) -> list[int]:
        """The processes that serve."""
        if self.mode == "threads":
            return [self.master]
        children = Path(f"/proc/{self.master}/task/{self.master}/children")
        return [int(pid) for pid in children.read_text().split()]

    def signal_all(self, number: int) -> None:
        os.killpg(self._first.pid, number)

    def kill(self) -> None:
        doomed = [self.master, *self.workers()]
        self.signal_all(signal.SIGKILL)
        wait_for(f"the end of the {self.name}", lambda: not any(map(is_alive, doomed)))

    def upgrade(self) -> None:
        old = self.master
        os.kill(old, signal.SIGUSR2)
        self._await_master(other_than=old)
        wait_for(f"the old master of the {self.name} to retire", lambda: not is_alive(old))

    def reload(self, config: str) -> None:
        self._config.write_text(config)
        os.kill(self.master, signal.SIGHUP)

    def footprint(self) -> Footprint:
        pids = {self.master, *self.workers()}
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
        descriptors = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
        with self.log.with_suffix(".descriptors").open("a") as listing:
            for command in (["ls", "-l", *(f"/proc/{pid}/fd" for pid in pids)], ["ss", "-tunope"]):
                subprocess.run(command, stdout=listing, stderr=listing, check=False)
        admin = HTTPConnection(HOST, self._admin_port, timeout=PATIENCE_SECONDS)
        admin.request("GET", "/threads?format=json")
        with admin.getresponse() as response:
            schedulers = json.load(response)["schedulers"]
        with self.log.with_suffix(".trees").open("a") as trees:
            print(json.dumps(schedulers), file=trees)
        if stuck := [one["stuck"] for one in schedulers if one["stuck"]]:
            raise SoakError(f"the {self.name} is stuck: {stuck}")
        micro_threads = sum(one["micro_threads"] for one in schedulers)
        return Footprint(pages * os.sysconf("SC_PAGESIZE") >> 20, descriptors, micro_threads)

    def check(self) -> None:
        """Raises if it has had a wrong reply, or a death that the soak did not cause."""
        log = self.log.read_text(errors="replace")
        if wrong := re.search("WRONG REPLY.*", log):
            raise SoakError(f"the {self.name} got a {wrong[0]}")
        if not is_alive(self.master) or log.count("; starting another") > self.workers_killed:
            raise SoakError(f"the {self.name} has crashed or hung")


class Client:
    """A soak_client, which calls until `finish`."""

    def __init__(self, programs: Path, seed: int, servers: Sequence[Server], folder: Path) -> None:
        self._output = folder / "client.log"
        self._read = 0
        self._latest: dict[str, Any] = {"calls": 0, "answered": 0, "failed": 0, "seconds": 0}
        command = [str(programs / "soak_client"), str(seed), str(folder / CERTIFICATE),
                   *(server.address for server in servers)]
        with self._output.open("w") as file:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file, stderr=file)

    def totals(self) -> dict[str, Any]:
        """The latest. Raises if it has printed anything else, such as a wrong reply."""
        with self._output.open("rb") as file:
            file.seek(self._read)
            whole_lines, end, _ = file.read().rpartition(b"\n")
        self._read += len(whole_lines + end)
        lines = whole_lines.decode().splitlines()
        if complaints := [line for line in lines if not line.startswith("{")]:
            raise SoakError(f"the client says: {complaints[0]}")
        if self._process.poll() not in (None, 0):
            raise SoakError(f"the client has ended with status {self._process.returncode}")
        if lines:
            self._latest = json.loads(lines[-1])
        return self._latest

    def finish(self) -> dict[str, Any]:
        try:
            self._process.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            raise SoakError("a call of the client's has not returned") from None
        return self.totals()
