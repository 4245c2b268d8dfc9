"""Runs the console block that follows one of a page's programs, and checks what each command prints.

    run_session.py PAGE NUMBER PROGRAMS [SERVER_URL]

`./name` is that program, or an earlier one of the page that a session has already called so. A command that
ends in `&` is a server: it gets a free port in place of each that it names after `--listen` or `--admin`,
and must stop cleanly at the end. In the output, `...` stands for any text.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

SKIPPED = 77
PATIENCE_SECONDS = 60
PORT_FLAG = re.compile(r"--(?:listen|admin) (\d+)")


def sessions(page: Path) -> list[str]:
    """For each program, the console blocks between it and the next."""
    parts = page.read_text().split("```cpp\n")[1:]
    return ["".join(re.findall(r"```console\n(.*?)```", part, re.DOTALL)) for part in parts]


def link_programs(page: Path, number: int, programs: Path, folder: Path) -> None:
    for index, session in enumerate(sessions(page)[:number], start=1):
        names = {name for name in re.findall(r"\./(\w+)", session) if not (folder / name).is_symlink()}
        if len(names) != 1:
            sys.exit(f"{page}: program {index} needs a console block that runs it under a name of its own")
        (folder / names.pop()).symlink_to(programs / f"doc_{page.stem}_{index}")


def with_free_ports(session: str, keeper: ExitStack) -> str:
    for port in set(PORT_FLAG.findall(session)):
        reservation = keeper.enter_context(socket.socket())
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        session = re.sub(rf"\b{port}\b", str(reservation.getsockname()[1]), session)
    return session


def await_server(server: "subprocess.Popen[bytes]", port: int) -> None:
    end = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < end:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.01)
    sys.exit("the server did not start")


def stop(server: "subprocess.Popen[bytes]") -> None:
    server.terminate()
    if server.wait(PATIENCE_SECONDS) != 0:
        sys.exit(f"the server ended with status {server.returncode}")


def run(command: str, expected: str, folder: Path, keeper: ExitStack) -> None:
    print("$", command, flush=True)
    if command.endswith("&"):
        server = subprocess.Popen(["bash", "-c", f"exec {command[:-1]}"], cwd=folder)
        keeper.callback(server.kill)
        await_server(server, int(PORT_FLAG.findall(command)[0]))
        keeper.callback(stop, server)
        return
    done = subprocess.run(["bash", "-c", command], cwd=folder, stdout=subprocess.PIPE, text=True,
                          timeout=PATIENCE_SECONDS)
    print(done.stdout)
    pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", expected.strip())))
    if done.returncode != 0 or not re.fullmatch(pattern, done.stdout.strip(), re.DOTALL):
        sys.exit(f"It ended with status {done.returncode}. The manual says that it prints:\n{expected}")


def main(page: Path, number: int, programs: Path, server_url: str | None) -> int:
    os.environ["PATH"] += f":{programs}:{programs.parents[1]}/servers/usr/bin"
    os.environ["no_proxy"] = "*"
    session = sessions(page)[number - 1]
    for tool in ("curl", "grpcurl", "nc", "openssl"):
        if re.search(rf"\b{tool} ", session) and not shutil.which(tool):
            print(f"{tool} is missing")
            return 1 if os.environ.get("CI") == "true" else SKIPPED
    with tempfile.TemporaryDirectory() as folder, ExitStack() as keeper:
        link_programs(page, number, programs, Path(folder))
        session = with_free_ports(session, keeper)
        if server_url is not None:
            session = re.sub(r"(redis|postgresql)://\S*", lambda _: f"'{server_url}'", session)
        for step in re.split(r"(?m)^\$ ", session)[1:]:
            command, _, expected = step.replace("\\\n", "").partition("\n")
            run(command, expected, Path(folder), keeper)
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]), next(iter(sys.argv[4:]), None)))
