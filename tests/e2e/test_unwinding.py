"""Stacks of programs whose true stack is known. Most sample themselves, natively or under qemu-user."""
import ctypes
import functools
import platform
import random
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from builder import CONTEXT_USER, DEFAULT, A, Elf, Event, Recording, S
from harness import ROOT, command, database, need, record, run, stacks

SOURCES = ROOT / "tests/programs/unwinding"
CALLS = ["leaf", "realigned", "variable_frame", "calls", "main"]
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
FRAME_POINTERS = ("-fno-omit-frame-pointer", "-fno-shrink-wrap")

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs x86-64 code natively")


@dataclass(frozen=True)
class Target:
    arch: str
    compiler: str
    emulator: str | None
    mask: int
    pc: int
    abi: int = 2
    order: str = "<"


NATIVE = Target("x86_64", "gcc", None, 0xff0fff, 8)
TARGETS = {
    "x86_64": NATIVE,
    "x86": Target("i686", "i686-linux-gnu-gcc", "qemu-i386", 0xffff, 8, abi=1),
    "arm64": Target("aarch64", "aarch64-linux-gnu-gcc", "qemu-aarch64", 2**33 - 1, 32),
    "arm": Target("armv7l", "arm-linux-gnueabihf-gcc", "qemu-arm", 0xffff, 15, abi=1),
    "riscv64": Target("riscv64", "riscv64-linux-gnu-gcc", "qemu-riscv64", 2**32 - 1, 0),
    "ppc64": Target("ppc64le", "powerpc64le-linux-gnu-gcc", "qemu-ppc64le", 2**45 - 1, 32),
    "s390x": Target("s390x", "s390x-linux-gnu-gcc", "qemu-s390x", 2**34 - 1, 33, order=">"),
}


@dataclass
class Snapshots:
    """What a run of shapes.c printed."""
    target: Target
    program: Path
    maps: set = field(default_factory=set)
    samples: list = field(default_factory=list)
    trampoline: tuple = ()

    def recording(self, copy_size=None, **changes):
        target = Target(**{**vars(self.target), **changes})
        event = Event(sample_type=DEFAULT | S.REGS_USER | S.STACK_USER, sample_regs_user=target.mask,
                      flags=A.SAMPLE_ID_ALL | A.EXCLUDE_CALLCHAIN_USER)
        recording = Recording(event, order=target.order, arch=target.arch)
        if target.emulator:
            recording.map_elf(self.program)
        for start, end, offset, path in sorted(self.maps):
            if not path or not target.emulator:
                build_id = self.vdso_id() if path == "[vdso]" else Elf(path).build_id if path else b""
                recording.mmap2(path or "//anon", start, end - start, offset, build_id=build_id)
        self.add_trampoline(recording)
        for registers, stack in self.samples:
            recording.sample(ip=registers[self.target.pc], regs_user=registers, regs_abi=target.abi,
                             stack_user=stack[:copy_size])
        return recording

    def vdso_id(self):
        line = next(line for line in Path("/proc/self/maps").read_text().splitlines() if line.endswith("[vdso]"))
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        copy = self.program.with_name("vdso")
        copy.write_bytes(ctypes.string_at(start, end - start))
        return Elf(copy).build_id

    def add_trampoline(self, recording):
        """qemu keeps the signal trampoline in a page of its own. It is put in a file, as the kernel has it."""
        if not self.trampoline or self.trampoline[0] < Elf(self.program).symbols["_end"].address:
            return
        address, code = self.trampoline
        if self.target.emulator:
            path = self.program.with_name(f"trampoline-{address:x}")
            source = f".text\n.fill 16\n.globl _start, sigreturn\n_start: sigreturn: .byte {str(list(code))[1:-1]}\n" \
                     ".type sigreturn, @function\n.size sigreturn, 16\n"
            command(self.target.compiler, "-nostdlib", "-static", "-xassembler", "-", "-o", path, input=source.encode())
            recording.map_elf(path, base=address - Elf(path).symbols["sigreturn"].address)


@pytest.fixture(scope="module")
def shoot(tmp_path_factory):
    @functools.cache
    def compiled(target, source, *flags):
        need(target.compiler, *filter(None, [target.emulator]))
        if not target.emulator and platform.machine() != target.arch:
            pytest.skip(f"this machine is not {target.arch}")
        output = tmp_path_factory.mktemp("shapes") / "shapes"
        command(target.compiler, "-O2", "-Wl,--build-id", source, *flags, "-o", output)
        return output

    def shoot(shape, target=NATIVE, *flags):
        static = ["-static"] if target.emulator else []
        sampler = compiled(target, SOURCES / "snapshot.c", "-c", "-funwind-tables")
        program = compiled(target, SOURCES / "shapes.c", *static, *flags, sampler)
        snapshots = Snapshots(target, program)
        for line in command(*filter(None, [target.emulator]), program, shape).stdout.splitlines():
            kind, first, *rest = line.split()
            if kind == "map" and "x" in rest[0] and rest[4:] != ["[vsyscall]"]:
                start, end = (int(address, 16) for address in first.split("-"))
                snapshots.maps.add((start, end, int(rest[1], 16), " ".join(rest[4:])))
            elif kind == "code":
                snapshots.trampoline = (int(first, 16), bytes.fromhex(rest[0]))
            elif kind == "sample":
                registers = {int(number): int(value, 16) for number, value in (word.split("=") for word in rest)}
                snapshots.samples.append((registers, bytes.fromhex(first)))
        return snapshots

    return shoot


@pytest.fixture
def unwound(tmp_path):
    def unwound(recording):
        """The only sample's functions, and why its stack ends."""
        rows = database(recording.write(tmp_path / "perf.data"), "--no-inline").execute(
            "SELECT ifnull(symbol, '[unknown]'), stack_end FROM sample_stack ORDER BY depth").fetchall()
        return [name for name, _ in rows], rows[0][1]

    return unwound


def stack_ends(path):
    query = "SELECT stack_end FROM samples JOIN contexts ON contexts.id = context_id ORDER BY samples.id"
    return [end for end, in database(path).execute(query)]


def up_to_main(names):
    return names[:names.index("main") + 1] if "main" in names else names


@pytest.mark.parametrize("name", TARGETS)
def test_every_architecture_unwinds_to_the_entry_point(shoot, unwound, name):
    names, end = unwound(shoot("calls", TARGETS[name], "-funwind-tables").recording())
    assert up_to_main(names) == CALLS
    # ppc64's _start jumps to the C library.
    assert names[-1] == "_start" or name == "ppc64"
    assert end == "complete"


@pytest.mark.parametrize("name", TARGETS)
def test_rules_are_found_in_debug_frame(shoot, unwound, name):
    snapshots = shoot("calls", TARGETS[name], "-g", *NO_TABLES)
    assert up_to_main(unwound(snapshots.recording())[0]) == CALLS


@pytest.mark.parametrize("name", TARGETS)
def test_the_architecture_is_inferred_when_the_recording_does_not_name_it(shoot, unwound, name):
    assert up_to_main(unwound(shoot("calls", TARGETS[name], "-funwind-tables").recording(arch=None))[0]) == CALLS


@pytest.mark.parametrize("shape", ["signal", "siginfo"])
@pytest.mark.parametrize("name", [name for name in TARGETS if name != "ppc64"])  # its table is only in the real vDSO
def test_the_walk_goes_through_a_signal_frame(shoot, unwound, name, shape):
    names, end = unwound(shoot(shape, TARGETS[name], "-funwind-tables").recording())
    assert up_to_main(names[:2] + names[3:]) == ["leaf", "handler", "leaf", "interrupted", "main"]
    assert end == "complete"


def test_the_signal_trampoline_is_named(shoot, unwound):
    assert unwound(shoot("signal", NATIVE, "-static").recording())[0][2] == "__restore_rt"


def test_an_alternate_signal_stack_ends_the_walk_with_a_reason(shoot, unwound):
    names, end = unwound(shoot("altstack", NATIVE, "-static").recording())
    assert (names, end) == (["leaf", "handler", "__restore_rt", "leaf"], "on another stack")


def test_32_bit_tasks_under_64_bit_kernels(shoot, unwound):
    x86 = shoot("calls", TARGETS["x86"], "-funwind-tables")
    assert up_to_main(unwound(x86.recording(arch="x86_64", mask=NATIVE.mask))[0]) == CALLS
    arm = shoot("calls", TARGETS["arm"], "-funwind-tables")
    registers = arm.samples[0][0]
    registers[32] = registers[15]
    assert up_to_main(unwound(arm.recording(arch="aarch64", mask=2**33 - 1))[0]) == CALLS


@pytest.mark.parametrize("tables", [("-funwind-tables",), ("-g", *NO_TABLES)])
def test_signed_return_addresses_are_stripped(shoot, unwound, tables):
    snapshots = shoot("deep", TARGETS["arm64"], "-mbranch-protection=pac-ret", *tables)
    recurse = Elf(snapshots.program).symbols["recurse"]
    words = memoryview(snapshots.samples[0][1]).cast("Q")
    assert any(word >> 48 and 0 < word % 2**48 - recurse.address < recurse.size for word in words), "none is signed"
    assert up_to_main(unwound(snapshots.recording())[0]) == ["leaf", *["recurse"] * 300, "main"]


def test_signatures_are_stripped_in_a_39_bit_address_space(shoot, unwound):
    """As on most phones, where they reach below bit 48."""
    snapshots = shoot("deep", TARGETS["arm64"], "-mbranch-protection=pac-ret", "-funwind-tables")
    (registers, stack), = snapshots.samples
    words = [word | 0x155 << 39 if word >> 48 else word for word in memoryview(stack).cast("Q")]
    snapshots.samples = [({**registers, 31: 0x7f_0000_0000}, b"".join(word.to_bytes(8, "little") for word in words))]
    assert up_to_main(unwound(snapshots.recording())[0]) == ["leaf", *["recurse"] * 300, "main"]


def test_an_expression_with_jumps_gives_the_frame(shoot, unwound):
    assert up_to_main(unwound(shoot("computed").recording())[0]) == ["leaf", "computed", "main"]


def test_depth_has_no_limit(shoot, unwound):
    assert up_to_main(unwound(shoot("deep").recording())[0]) == ["leaf", *["recurse"] * 300, "main"]


def test_a_short_stack_copy_is_reported_and_no_root_is_invented(shoot, unwound, tmp_path):
    snapshots = shoot("large")
    assert up_to_main(unwound(snapshots.recording())[0]) == ["leaf", "recurse", "large_frame", "main"]
    assert unwound(snapshots.recording(8192)) == (["leaf", "recurse", "large_frame"], "stack copy exhausted")
    assert "dwarf,32768" in run("pfreport", "doctor", tmp_path / "perf.data").stdout


def test_a_tail_caller_is_absent(shoot, unwound):
    assert up_to_main(unwound(shoot("tail").recording())[0]) == ["leaf", "recurse", "main"]


def test_a_missing_binary_ends_the_walk(shoot, unwound):
    snapshots = shoot("callback")
    names, end = unwound(snapshots.recording())
    assert (names[:2], "main" in names, end) == (["leaf", "compare"], True, "complete")

    recording = snapshots.recording()
    sample = recording.records.pop()
    start, limit, offset, _ = next(mapping for mapping in snapshots.maps if "libc" in mapping[3])
    recording.mmap2("/nowhere/libc.so", start, limit - start, offset, build_id=b"x" * 20, time=recording.time - 1)
    recording.add(sample)
    assert unwound(recording) == (["leaf", "compare", "[unknown]"], "binary missing")


@pytest.mark.parametrize("name", ["x86_64", "arm64"])
def test_generated_code_is_crossed_by_its_frame_pointer(shoot, unwound, name):
    names, end = unwound(shoot("generated", TARGETS[name], "-funwind-tables").recording())
    assert (up_to_main(names), end) == (["leaf", "[unknown]", "generated", "main"], "complete")


@pytest.mark.parametrize("name", ["x86_64", "x86", "arm64", "riscv64", "ppc64", "s390x"])
def test_frame_pointers_serve_where_there_are_no_tables(shoot, unwound, name):
    chain = ["-mbackchain"] if name == "s390x" else []
    snapshots = shoot("deep", TARGETS[name], "-O0", *NO_TABLES, *FRAME_POINTERS, *chain)
    assert up_to_main(unwound(snapshots.recording())[0]) == ["leaf", *["recurse"] * 300, "main"]


def test_without_tables_or_frame_pointers_no_frame_is_invented(shoot, unwound):
    snapshots = shoot("deep", NATIVE, *NO_TABLES)
    (registers, stack), = snapshots.samples
    # rbp may hold anything, even the address of what looks like a frame record.
    for registers[6] in 2, registers[7] + 5 * 16 - 8, registers[7] + 5 * 16:
        assert unwound(snapshots.recording()) == (["leaf", "recurse"], "no rule")


@on_x86_64
def test_a_missing_vdso_is_crossed_by_its_frame_pointer(shoot, tmp_path, monkeypatch):
    snapshots = shoot("step", NATIVE, "-Wl,-z,lazy")
    (start, end, _, _), = (mapping for mapping in snapshots.maps if mapping[3] == "[vdso]")
    snapshots.samples = [sample for sample in snapshots.samples if start <= sample[0][NATIVE.pc] < end]
    monkeypatch.setattr(snapshots, "vdso_id", lambda: b"x" * 20)
    path = snapshots.recording().write(tmp_path / "perf.data")
    found = stacks(path, "--no-inline")
    assert sum(up_to_main(names)[-3:] == ["stepped", "step", "main"] for names in found) > len(found) / 2
    assert set(stack_ends(path)) <= {"complete", "binary missing"}


def test_rules_of_discarded_code_are_not_applied(shoot, unwound):
    unused = ROOT / "tests/programs/lines/elsewhere.c"
    snapshots = shoot("calls", NATIVE, "-g", "-gz", "-DWITH_UNUSED", "-Dsink=other_sink", "-ffunction-sections",
                      "-Wl,--gc-sections", "-fcommon", unused, *NO_TABLES)
    assert up_to_main(unwound(snapshots.recording())[0]) == CALLS


@on_x86_64
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_every_instruction_has_its_true_stack(shoot, tmp_path, linker):
    """Single steps through prologues, epilogues, a realigned frame, the PLT, lazy binding and the vDSO."""
    need(f"ld.{linker}")
    snapshots = shoot("step", NATIVE, f"-fuse-ld={linker}", "-Wl,-z,lazy")
    del snapshots.samples[-1]
    path = snapshots.recording().write(tmp_path / "perf.data")
    callers = {"use": {"realigned", "variable_frame", "calls"}, "leaf": {"realigned", "step"}, "calls": {"stepped"},
               "realigned": {"variable_frame"}, "variable_frame": {"calls"}, "stepped": {"step"}, "step": {"main"}}
    found = stacks(path, "--no-inline")
    assert {"clock_gettime@plt", *callers} <= {names[0] for names in found}
    for names in found:
        assert "step" in names, names
        assert all(caller in callers[name] for name, caller in zip(names, names[1:]) if name in callers), names
        assert names[0] in callers or "stepped" in names, names
    assert set(stack_ends(path)) == {"complete"}


def test_a_frame_pointer_chain_gets_its_hidden_caller_back(shoot, tmp_path):
    for name, registers_only in (("x86_64", False), ("arm64", True)):
        target = TARGETS[name]
        snapshots = shoot("calls", target, "-funwind-tables")
        (registers, stack), = snapshots.samples
        event = Event(sample_type=DEFAULT | S.REGS_USER | S.STACK_USER,
                      sample_regs_user=1 << 30 if registers_only else target.mask)
        recording = Recording(event, arch=target.arch)
        leaf = registers[target.pc]
        symbols = Elf(snapshots.program).symbols
        program = recording.map_elf(snapshots.program, base=(leaf - symbols["leaf"].address) & -4096)
        recording.sample(ip=leaf, callchain=[CONTEXT_USER, leaf, program["variable_frame"] + 20], regs_user=registers,
                         stack_user=b"" if registers_only else stack)
        assert stacks(recording.write(tmp_path / "perf.data")) == [CALLS[:3]]


@pytest.mark.parametrize("name", ["x86_64", "arm64", "riscv64"])
def test_a_leaf_without_a_frame_is_flagged(shoot, tmp_path, name):
    snapshots = shoot("deep", TARGETS[name], "-O0", "-g", *FRAME_POINTERS)
    for function, is_flagged in (("leaf", True), ("recurse", False)):
        recording = Recording(arch=TARGETS[name].arch)
        program = recording.map_elf(snapshots.program)
        recording.sample(stack=[program[function] + program.size(function) // 2, program["main"] + 20])
        report = run("pfreport", "doctor", recording.write(tmp_path / "perf.data")).stdout
        assert ("hidden callers" in report) == is_flagged


@pytest.mark.parametrize("name", TARGETS)
def test_scrambled_stacks_end(shoot, tmp_path, name):
    snapshots = shoot("signal" if name != "ppc64" else "calls", TARGETS[name], "-funwind-tables")
    (registers, stack), = snapshots.samples
    chance, size = random.Random(1), 4 * TARGETS[name].abi
    words = [stack[start:start + size] for start in range(0, min(len(stack), 8192), size)]
    order = "little" if TARGETS[name].order == "<" else "big"
    pool = [word for word in words if any(word)] + [value.to_bytes(size, order) for value in registers.values()]
    snapshots.samples = [({**registers, chance.randrange(32): int.from_bytes(chance.choice(pool), order),
                           TARGETS[name].pc: registers[TARGETS[name].pc]},
                          b"".join(chance.choice(pool) if chance.random() < 0.3 else word for word in words))
                         for _ in range(100)]
    found = stacks(snapshots.recording().write(tmp_path / "perf.data"), "--no-inline")
    assert len(found) == 100 and all(names[0] == "leaf" and len(names) <= len(words) for names in found)


@on_x86_64
def test_samples_from_the_kernel_unwind_through_go(tmp_path):
    need("go")
    program = tmp_path / "spin"
    command("go", "build", "-o", program, ROOT / "tests/programs/lines/inlined.go")
    path = record(tmp_path / "perf.data", "--call-graph", "dwarf", program)
    found = {tuple(names[:4]) for names in stacks(path, "--no-inline") if names[0] == "main.leaf"}
    assert found == {("main.leaf", "main.outer", "main.main", "runtime.main")}


def test_samples_from_the_kernel_unwind_through_node(tmp_path):
    need("node")
    script = "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) } fib(35)"
    path = record(tmp_path / "perf.data", "-F", "500", "--call-graph", "dwarf,32768", "node", "-e", script)
    ends = [end for end, in database(path, "--no-inline").execute(
        "SELECT stack_end FROM sample_stack WHERE depth = 0 AND dso NOT LIKE '/%/%.so%' AND dso NOT LIKE '%/node'")]
    assert ends.count("complete") > 0.8 * len(ends)
