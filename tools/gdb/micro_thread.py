"""gdb commands for micro-threads, in a live process or a core file. They need no debug information.

    (gdb) source micro_thread.py
    (gdb) mt list
    (gdb) mt backtrace [ID [THREAD]]
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Iterator, Optional

import gdb
import gdb.unwinder

IDLE, RUNNABLE = 0, 1
# What Boost's jump pushes, from the end of its frame down.
SAVED_REGISTERS = ("rip", "rbp", "rbx", "r15", "r14", "r13", "r12")


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def word(address: int) -> int:
    return int.from_bytes(read(address, 8), "little")


def text(raw: bytes) -> str:
    """Up to its first zero, with what is not printable escaped."""
    return repr(raw.partition(b"\0")[0].decode(errors="replace"))[1:-1]


def literal(address: int) -> str:
    return str(gdb.parse_and_eval(f"(const char*){address}").string())


def read_layout() -> dict[str, int]:
    try:
        address = int(gdb.parse_and_eval("(unsigned long)&mt_debug_layout"))
    except gdb.error as error:
        raise gdb.GdbError(f"this program has not loaded libmt: {error}") from error
    pairs = (pair.split("=") for pair in text(read(address, 256)).split())
    layout = {name: int(value) for name, value in pairs}
    if not layout:
        raise gdb.GdbError("this program has not started a scheduler")
    return layout


@dataclass
class MicroThread:
    id: int
    name: str
    state: str
    parent: Optional[int]
    saved: int  # The end of its saved registers; 0 if it is on its thread, or has not started.

    def __str__(self) -> str:
        return f'#{self.id} "{self.name}": {self.state}' if self.name else f"#{self.id}: {self.state}"


@dataclass
class Scheduler:
    name: str
    os_thread: int
    running: int
    threads: dict[int, MicroThread]

    def __str__(self) -> str:
        return f'scheduler "{self.name}" (thread {self.os_thread}): {len(self.threads)} micro-threads'


def read_thread(record: int, is_running: bool, layout: dict[str, int]) -> Optional[MicroThread]:
    state = read(record + layout["state"], 1)[0]
    if state == IDLE:
        return None
    own_id = word(record + layout["id"])
    spawner = word(record + layout["parent"])
    parent = word(spawner + layout["id"]) if spawner else own_id
    resume_point = word(record + layout["resume_point"])
    if state != RUNNABLE:
        doing = literal(word(record + layout["waiting_in"]))
    else:
        doing = "running" if is_running else "ready" if resume_point else "new"
    name = read(record + layout["name"], 31)[: read(record + layout["name_size"], 1)[0]]
    saved = resume_point + layout["saved_frame"] if resume_point and not is_running else 0
    return MicroThread(own_id, text(name), doing, parent if parent < own_id else None, saved)


def schedulers() -> Iterator[Scheduler]:
    """Follows the library's DebugEntry list: next, running, newest, thread and name."""
    layout = read_layout()
    entry = word(layout["first"])
    while entry:
        running, record = word(word(entry + 8)), word(word(entry + 16))
        threads = {}
        while record:
            if thread := read_thread(record, record == running, layout):
                threads[thread.id] = thread
            record = word(record + layout["older"])
        name = text(read(entry + 32, 32))
        yield Scheduler(name, word(entry + 24), word(running + layout["id"]), dict(sorted(threads.items())))
        entry = word(entry)


@dataclass
class FrameId:
    sp: gdb.Value
    pc: gdb.Value


class Splice(gdb.unwinder.Unwinder):
    """Makes a suspended micro-thread the caller of the innermost frame. A core's registers cannot be set."""

    def __init__(self) -> None:
        super().__init__("micro-thread")
        self.saved = 0

    def __call__(self, pending: gdb.PendingFrame) -> Optional[gdb.UnwindInfo]:
        if not self.saved or pending.level() != 0:
            return None
        pointer = gdb.lookup_type("void").pointer()
        stack = gdb.Value(self.saved).cast(pointer)
        caller = pending.create_unwind_info(FrameId(stack - 8, pending.read_register("rip")))
        caller.add_saved_register("rsp", stack)
        for place, register in enumerate(SAVED_REGISTERS, start=1):
            caller.add_saved_register(register, gdb.Value(word(self.saved - 8 * place)).cast(pointer))
        return caller


SPLICE = Splice()
gdb.unwinder.register_unwinder(None, SPLICE, replace=True)


def frames_of(scheduler: Scheduler, thread: MicroThread) -> list[str]:
    if not thread.saved and thread.id != scheduler.running:
        return []
    if thread.saved and gdb.selected_inferior().architecture().name() != "i386:x86-64":
        raise gdb.GdbError("backtraces of suspended micro-threads need x86-64")
    if thread.saved and not word(thread.saved - 8):
        return ["its stack is not in this core file, as gcore stops at a guard: take one from the kernel"]
    selected = gdb.selected_thread()
    try:
        next(one for one in gdb.selected_inferior().threads() if one.ptid[1] == scheduler.os_thread).switch()
        SPLICE.saved = thread.saved
        gdb.invalidate_cached_frames()
        frame: Optional[gdb.Frame] = gdb.newest_frame()
        lines: list[str] = []
        while frame is not None and frame.name() != "make_fcontext":
            # Frames that are inlined into the innermost are the thread's own too.
            if not thread.saved or lines or frame.newer() and frame.newer().type() != gdb.INLINE_FRAME:
                place = frame.find_sal()
                source = f" at {place.symtab.filename}:{place.line}" if place.symtab else ""
                lines.append(f"{frame.name() or hex(frame.pc())}{source}")
            frame = frame.older()
        return lines
    finally:
        SPLICE.saved = 0
        gdb.invalidate_cached_frames()
        selected.switch()


class Prefix(gdb.Command):
    """Micro-threads: mt list, mt backtrace."""

    def __init__(self) -> None:
        super().__init__("mt", gdb.COMMAND_STACK, gdb.COMPLETE_COMMAND, True)


class List(gdb.Command):
    """List every scheduler's micro-threads, each under its parent.
Usage: mt list"""

    def __init__(self) -> None:
        super().__init__("mt list", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        for scheduler in schedulers():
            print(scheduler)
            children = defaultdict(list)
            for thread in scheduler.threads.values():
                children[thread.parent if thread.parent in scheduler.threads else None].append(thread)
            pending = [(1, root) for root in reversed(children[None])]
            while pending:
                depth, thread = pending.pop()
                print("  " * min(depth, 40) + str(thread))
                pending += [(depth + 1, child) for child in reversed(children[thread.id])]


class Backtrace(gdb.Command):
    """Print the backtraces of micro-threads. Those that are alike are printed once.
Usage: mt backtrace [ID [THREAD]]
ID and THREAD are a micro-thread's number and its scheduler's thread, from mt list."""

    def __init__(self) -> None:
        super().__init__("mt backtrace", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        words = argument.replace("#", "").split()
        if len(words) > 2 or not all(one.isdecimal() for one in words):
            raise gdb.GdbError("usage: mt backtrace [ID [THREAD]]")
        wanted = [int(one) for one in words]
        found = False
        for scheduler in schedulers():
            alike = defaultdict(list)
            for thread in scheduler.threads.values():
                if [thread.id, scheduler.os_thread][: len(wanted)] == wanted:
                    alike[tuple(frames_of(scheduler, thread))].append(thread)
            if alike:
                found = True
                print(scheduler)
            for frames, threads in alike.items():
                print(f"  {threads[0]}" + (f", and {len(threads) - 1} more" if len(threads) > 1 else ""))
                print("".join(f"    | {line}\n" for line in frames), end="")
        if wanted and not found:
            raise gdb.GdbError("there is no such micro-thread")


Prefix()
List()
Backtrace()
