"""gdb commands for libfastexec's fibers: `info fibers`, `fiber`, and a `gcore` that saves them.

They only read memory, so they work in a core file too. core/fiber/debugger.c describes the
library's structures, so they need no debugging information either.
"""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, Optional

import gdb
import gdb.unwinder

WORD = 8
PAGE = 4096
LONGEST_NAME = 240

# What switch.S leaves at a suspended fiber's stack pointer, a word each. "" is of no interest.
X86_64_SAVED = ["r15", "r14", "r13", "r12", "rbx", "rbp", "pc"]
AARCH64_SAVED = ["x29", "pc", *(f"x{number}" for number in range(19, 29)), *[""] * 8]


def read(address: int, size: int = WORD) -> int:
    return int.from_bytes(gdb.selected_inferior().read_memory(address, size), "little")


def text_at(address: int) -> str:
    text = bytearray()
    while len(text) < LONGEST_NAME and (byte := read(address + len(text), 1)):
        text.append(byte)
    return text.decode("utf-8", "replace")


def quoted(address: int) -> str:
    """As the library quotes a name: no text can end the line, or drive the terminal."""
    try:
        text = re.sub(r'["\\]', r"\\\g<0>", text_at(address))
    except gdb.MemoryError:
        return "unreadable"
    shown = "".join(c if c.isprintable() else f"\\x{ord(c):02x}" for c in text)
    charset = gdb.host_charset() if hasattr(gdb, "host_charset") else "ascii"
    return '"' + shown.encode(charset, "backslashreplace").decode(charset) + '"'


def layouts() -> Iterator[dict[str, int]]:
    """One for each copy of the library in the process."""
    files = gdb.execute("info files", to_string=True)
    for start, end in set(re.findall(r"(0x\w+) - (0x\w+) is \.fastexec_layout\b", files)):
        facts = range(int(start, 16), int(end, 16), 2 * WORD)
        yield {text_at(read(fact)): read(fact + WORD) for fact in facts}


def thread_stack_pointers() -> dict[gdb.InferiorThread, int]:
    selected, frame = gdb.selected_thread(), gdb.selected_frame()
    pointers = {}
    try:
        for thread in gdb.selected_inferior().threads():
            thread.switch()
            pointers[thread] = int(gdb.newest_frame().read_register("sp"))
    finally:
        selected.switch()
        frame.select()
    return pointers


class Fiber(NamedTuple):
    address: int
    layout: dict[str, int]
    stack_pointers: dict[gdb.InferiorThread, int]

    def follow(self, *members: str, size: int = WORD) -> int:
        """Reads a member of the fiber, then a member of what that points to, and so on."""
        address = self.address
        for member in members[:-1]:
            address = read(address + self.layout[member])
        return read(address + self.layout[members[-1]], size)

    def thread(self) -> Optional[gdb.InferiorThread]:
        """The thread that is running it, if one is. It may have overflowed into its guard."""
        guard_size = self.follow("fx_fiber.carrier", "fx_carrier.stacks.guard_size")
        low = self.follow("fx_fiber.stack.bottom") - guard_size
        high = self.follow("fx_fiber.stack.top")
        return next((each for each, sp in self.stack_pointers.items() if low <= sp <= high), None)

    def task(self) -> str:
        name = self.follow("fx_fiber.waiter.record.identity.name")
        return quoted(name) if name else "unnamed"

    def state(self) -> str:
        if thread := self.thread():
            return f"running on thread {thread.num}"
        is_parked = self.follow("fx_fiber.waiter.parker.state", size=4) == self.layout["FX_PARKED"]
        if not is_parked or not self.follow("fx_fiber.waiter.parked"):
            return "ready to run"
        wait = ("fx_fiber.waiter.parked", "fx_parked.wait")
        reason = self.follow(*wait, "fx_wait.reason", size=4)
        words = text_at(read(self.layout["fx__wait_words"] + reason * WORD))
        if reason == self.layout["FX_FOR_DESCRIPTOR"]:
            return f"{words} {self.follow(*wait, 'fx_wait.object', size=4)}"
        thing = self.follow(*wait, "fx_wait.object")
        return f"{words} {thing:#x}" if thing else words

    def describe(self) -> str:
        carrier = self.follow("fx_fiber.carrier", "fx_carrier.member.number", size=4)
        pool = self.follow("fx_fiber.carrier", "fx_carrier.worker.sched", "fx_sched.settings.name")
        place = f"fiber {self.address:#x}, carrier {carrier} of {quoted(pool)}"
        try:
            state = self.state()
        except gdb.MemoryError:
            state = "its stack cannot be read"
        return f"{self.task()} ({place}): {state}"

    def registers(self, is_x86: bool) -> dict[str, int]:
        """As they will be when its switch returns."""
        sp = self.follow("fx_fiber.context.sp")
        names = X86_64_SAVED if is_x86 else AARCH64_SAVED
        saved = {name: read(sp + index * WORD) for index, name in enumerate(names) if name}
        if not is_x86:
            saved["pc"] &= (1 << 48) - 1  # the rest is a signature
        return {**saved, "sp": sp + len(names) * WORD}


def all_fibers() -> Iterator[Fiber]:
    if not gdb.selected_thread():
        raise gdb.GdbError("There is no process, and no core file.")
    stack_pointers = thread_stack_pointers()
    for layout in layouts():
        entry = read(layout["&fx__everyone.slabs.entries"])
        while entry:
            slab = entry - layout["fx_stack_slab.entry"]
            for slot in range(read(slab + layout["fx_stack_slab.slots"])):
                address = slab + layout["fx_stack_slab.records"] + slot * layout["sizeof(fx_fiber)"]
                fiber = Fiber(address, layout, stack_pointers)
                is_taken = fiber.follow("fx_fiber.stack.is_taken", size=1)
                if is_taken and fiber.follow("fx_fiber.carrier"):
                    yield fiber
            entry = read(entry)


class FrameId(NamedTuple):
    sp: gdb.Value
    pc: gdb.Value


class FiberUnwinder(gdb.unwinder.Unwinder):
    """While it has registers, makes the newest frame seem to be called by a suspended fiber.

    The other way, setting the thread's registers, cannot be done in a core file.
    """

    def __init__(self) -> None:
        super().__init__("fastexec")
        self.registers: dict[str, int] = {}
        self.newest = (0, 0)

    def __call__(self, frame: "gdb.PendingFrame") -> Optional["gdb.UnwindInfo"]:
        if not self.registers:
            return None
        sp, pc = frame.read_register("sp"), frame.read_register("pc")
        if (int(sp), int(pc)) != self.newest:
            return None
        # gdb takes a stack for corrupt if a caller's frame is at a lower address.
        below_fiber = gdb.Value(self.registers["sp"] - 2 * WORD).cast(sp.type)
        info = frame.create_unwind_info(FrameId(below_fiber, pc))
        for name, value in self.registers.items():
            info.add_saved_register(name, gdb.Value(value).cast(sp.type))
        return info

    def show(self, fiber: Fiber) -> gdb.Frame:
        """Returns the fiber's innermost frame."""
        frame = gdb.newest_frame()
        self.newest = (int(frame.read_register("sp")), int(frame.read_register("pc")))
        self.registers = fiber.registers("86" in frame.architecture().name())
        gdb.invalidate_cached_frames()
        frame = gdb.newest_frame()
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()
        return frame.older()

    def hide(self) -> None:
        self.registers = {}
        gdb.invalidate_cached_frames()


def count_frames(frame: Optional[gdb.Frame]) -> int:
    count = 0
    while frame:
        count, frame = count + 1, frame.older()
    return count


class InfoFibers(gdb.Command):
    """List libfastexec's fibers, with each one's task and state.
    Usage: info fibers [REGEXP]
    With REGEXP, list only the fibers whose line matches it."""

    def __init__(self) -> None:
        super().__init__("info fibers", gdb.COMMAND_STATUS)

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            pattern = re.compile(argument)
        except re.error as error:
            raise gdb.GdbError(f"That is not a regular expression: {error}.") from None
        found = False
        for number, fiber in enumerate(all_fibers(), 1):
            line = fiber.describe()
            if pattern.search(line):
                found = True
                print(f"{number:<4} {line}")
        if not found:
            print("No fiber matches." if argument else "No fibers.")


class FiberCommand(gdb.Command):
    """Print the backtrace of one of libfastexec's fibers, or run a command in its frames.
    Usage: fiber NUMBER|ADDRESS [COMMAND]
    `info fibers` gives the numbers. It and fx_executor_dump() give the addresses.
    For example: fiber 3 frame function handle_request"""

    def __init__(self) -> None:
        super().__init__("fiber", gdb.COMMAND_STACK)
        self.unwinder = FiberUnwinder()
        gdb.unwinder.register_unwinder(None, self.unwinder, replace=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        which, _, command = argument.strip().partition(" ")
        fiber = self.find(which)
        print(fiber.describe())
        selected, level = gdb.selected_thread(), gdb.selected_frame().level()
        try:
            self.run(fiber, command.strip())
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        finally:
            self.unwinder.hide()
            selected.switch()
            gdb.execute(f"select-frame level {level}")

    def find(self, which: str) -> Fiber:
        try:
            wanted = int(which, 16 if which.lower().startswith("0x") else 10)
        except ValueError:
            raise gdb.GdbError("Give a fiber's number or address, from `info fibers`.") from None
        for number, fiber in enumerate(all_fibers(), 1):
            if wanted in (number, fiber.address):
                return fiber
        raise gdb.GdbError(f"There is no fiber {which}. `info fibers` lists them.")

    def run(self, fiber: Fiber, command: str) -> None:
        if thread := fiber.thread():
            thread.switch()
            gdb.execute(command or "backtrace")
            return
        innermost = self.unwinder.show(fiber)
        innermost.select()
        # Only the outermost frames are the fiber's.
        if re.fullmatch(r"((bt|backtrace|where)( -?full)?)?", command):
            command = f"{command or 'backtrace'} -{count_frames(innermost)}"
        gdb.execute(command)


def loaded_segments(core: BinaryIO) -> list[tuple[int, range]]:
    """The offset in an ELF file, and the addresses, of each piece of memory that it holds."""
    table, size, count = struct.unpack("<32xQ14xHH", core.read(58))
    core.seek(table)
    headers = [struct.unpack_from("<I4xQQ8xQ", core.read(size)) for _ in range(count)]
    return [(at, range(start, start + length)) for kind, at, start, length in headers if kind == 1]


def readable_parts(addresses: range, step: int = 16 * PAGE) -> Iterator[tuple[int, bytes]]:
    for start in addresses[::step]:
        part = range(start, min(start + step, addresses.stop))
        try:
            yield start, bytes(gdb.selected_inferior().read_memory(start, len(part)))
        except gdb.MemoryError:
            if step > PAGE:
                yield from readable_parts(part, PAGE)


class Gcore(gdb.Command):
    """Save a core file, as generate-core-file does, but with the stacks of libfastexec's fibers.
    Usage: gcore [FILENAME]
    From Linux 6.13 their guards lie inside a mapping, and gdb saves none of it past the first."""

    def __init__(self) -> None:
        super().__init__("gcore", gdb.COMMAND_FILES, gdb.COMPLETE_FILENAME)

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            said = gdb.execute(f"generate-core-file {argument}", to_string=True)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None
        print(said, end="")
        stacks = [fiber.follow("fx_fiber.stack.bottom") for fiber in all_fibers()]
        with open(said.partition("Saved corefile ")[2].strip(), "r+b") as core:
            for offset, addresses in loaded_segments(core):
                if any(stack in addresses for stack in stacks):
                    self.fill(core, offset, addresses)

    def fill(self, core: BinaryIO, offset: int, addresses: range) -> None:
        for start, data in readable_parts(addresses):
            if data.count(0) < len(data):
                core.seek(offset + start - addresses.start)
                core.write(data)


InfoFibers()
FiberCommand()
Gcore()
