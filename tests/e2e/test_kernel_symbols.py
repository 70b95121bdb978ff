"""Names in the kernel, its modules, BPF programs, guests and the vDSO."""
import gzip
import lzma
import os
import random
import re
from pathlib import Path

import pytest
from builder import KERNEL, Elf, F, Recording
from harness import command, need, run
from symbols import analyse, built, id_path, place

TEXT, MODULE, SLIDE = 0xffffffff81000000, 0xffffffffc0100000, 0x2a000000
BUILD_ID = bytes(range(1, 21))
GUEST_KERNEL = 4
KALLSYMS = """0000000000000000 A fixed_percpu_data
ffffffff81000000 T _stext
ffffffff81000000 T _text
ffffffff81000100 t __do_sys_getpid
ffffffff81000100 T __x64_sys_getpid
ffffffff81000a00 T schedule
ffffffff81001000 T _etext
ffffffffc0100080 t pcm_write\t[snd_pcm]
ffffffffc0100000 t pcm_open\t[snd_pcm]
ffffffffc0200000 t other\t[other]
"""


def kernel_recording(*offsets, slide=0, build_id=BUILD_ID):
    recording = Recording()
    recording.map_kernel(TEXT + slide, 0x1000)
    if build_id:
        recording.list_build_id("[kernel.kallsyms]", build_id, misc=KERNEL)
    for offset in offsets:
        recording.sample(kernel_stack=[TEXT + slide + offset])
    return recording


def save(path, text=KALLSYMS):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def cache(folder):
    save(id_path(folder, BUILD_ID) / "kallsyms")
    return folder


def vmlinux():
    return built("kernel.c", "-g", "-nostdlib", "-static", "-fno-pie",
                 f"-Wl,--build-id,-e0,--defsym=_text=first_function,-Ttext={TEXT:#x}")


def module():
    return built("kernel.c", "-r", "-nostdlib", f"-Wl,--build-id=0x{BUILD_ID.hex()}")


@pytest.mark.parametrize("slide", [0, SLIDE])
def test_cached_symbols_are_moved_to_the_recorded_place(tmp_path, slide):
    result = analyse(kernel_recording(0x9ff, 0xa00, slide=slide), folder=cache(tmp_path))
    assert (result.names, result.binary["status"]) == (["__x64_sys_getpid", "schedule"], "verified")
    assert "__do_sys_getpid" in result.symbols["__x64_sys_getpid"]["aliases"]


@pytest.mark.parametrize("change", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r\r\n"),
    lambda text: "\ufeff" + text.replace("\n", "  \n\n"),
    lambda text: re.sub(r"(?m)^(\w+)", lambda match: "0x" + match[1].upper(), text),
    lambda text: re.sub(r"(?m)^(\w+)", lambda match: match[1].upper(), text),
    lambda text: text.replace(" ", "\t"),
    lambda text: text.replace(" ", "   "),
    lambda text: "$ cat /proc/kallsyms\n" + "\n".join(sorted(text.splitlines(), key=lambda line: -int(line[:16], 16))),
])
def test_kallsyms_is_read_as_people_have_it(tmp_path, change):
    path = save(tmp_path / "list", change(KALLSYMS))
    result = analyse(kernel_recording(0x100, 0xa10, slide=SLIDE), "--kallsyms", path)
    assert (result.names, result.binary["status"]) == (["__x64_sys_getpid", "schedule"], "unverified")


@pytest.mark.parametrize("text, cause", [(re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS), "only zeros"),
                                         ("\x7fELF\0\0 junk\n", "no line of the form"),
                                         (KALLSYMS.replace("T _text", "T other"), "lacks the symbol")])
def test_useless_kallsyms_says_why(tmp_path, text, cause):
    recording = kernel_recording(0xa00).write(tmp_path / "perf.data")
    done = run("pfdump", "--format=script", "--kallsyms", save(tmp_path / "list", text), recording)
    assert "schedule" not in done.stdout and cause in done.stderr


def test_symbols_saved_with_the_recording_are_used(tmp_path):
    recording = kernel_recording(0xa00, build_id=None)
    save(tmp_path / "perf.data/kcore_dir/kallsyms")
    recording.write(tmp_path / "perf.data/data")
    result = analyse(tmp_path / "perf.data")
    assert (result.names, result.binary["status"]) == (["schedule"], "verified")


@pytest.mark.parametrize("build_id", [BUILD_ID, None])
def test_running_kernel_does_not_name_another(build_id):
    result = analyse(kernel_recording(0x800, build_id=build_id))
    assert result.names == [None] and "--kallsyms" in result.binary["advice"]


def test_running_kernel_names_itself():
    symbols = {name: int(address, 16) for address, name in
               re.findall(r"(?m)^(\w+) . (_text|_etext|schedule)$", Path("/proc/kallsyms").read_text())}
    if len(symbols) < 3 or not symbols["_text"]:
        pytest.skip("the kernel's addresses are hidden")
    recording = Recording()
    recording.features[F.OSRELEASE] = recording.string(os.uname().release)
    recording.map_kernel(symbols["_text"] + SLIDE, symbols["_etext"] - symbols["_text"])
    recording.sample(kernel_stack=[symbols["schedule"] + SLIDE + 4])
    result = analyse(recording)
    assert (result.names, result.binary["status"]) == (["schedule"], "unverified")
    recording.features[F.OSRELEASE] = recording.string("2.6.32")
    assert analyse(recording).names == [None]


@pytest.mark.parametrize("option", ["--vmlinux", "--symbol-dir"])
def test_vmlinux_is_moved_and_gives_lines(option):
    elf, given = Elf(vmlinux()), vmlinux() if option == "--vmlinux" else vmlinux().parent
    offset = elf.symbols["second_function"].address - TEXT
    result = analyse(kernel_recording(offset, slide=SLIDE, build_id=elf.build_id), option, given)
    assert (result.names, result.binary["status"]) == (["second_function"], "verified") and result.lines[0]
    assert analyse(kernel_recording(offset), option, given).names == [None]


def test_module_is_named_from_kallsyms_only_where_it_was_loaded(tmp_path):
    for start, name in (MODULE, "pcm_write"), (MODULE + 0x40, None), (MODULE + 0x100000, None):
        recording = kernel_recording()
        recording.mmap("/lib/modules/6.1/snd-pcm.ko", start, 0x1000, pid=-1, misc=KERNEL)
        recording.sample(kernel_stack=[start + 0x90])
        assert analyse(recording, folder=cache(tmp_path)).names == [name]


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz", ".zst"])
def test_module_is_named_from_its_file(tmp_path, suffix):
    need("zstd")
    pack = {"": bytes, ".gz": gzip.compress, ".xz": lambda data: lzma.compress(data, preset=0),
            ".zst": lambda data: command("zstd", input=data, text=False).stdout}[suffix]
    path = tmp_path / f"demo.ko{suffix}"
    path.write_bytes(pack(module().read_bytes()))
    recording = kernel_recording()
    recording.list_build_id(path, BUILD_ID, KERNEL)
    recording.mmap(path, MODULE, 0x1000, pid=-1, misc=KERNEL)
    recording.sample(kernel_stack=[MODULE + Elf(module()).symbols["second_function"].address])
    result = analyse(recording)
    assert (result.names, result.binary["status"]) == (["second_function"], "verified")
    path.write_bytes(path.read_bytes()[:200])
    assert analyse(recording).names == [None]


def test_entry_trampoline_is_a_view_of_the_kernel(tmp_path):
    recording = kernel_recording()
    recording.mmap("__entry_SYSCALL_64_trampoline", 0xfffffe0000006000, 0x1000, TEXT, pid=-1, misc=KERNEL)
    recording.sample(kernel_stack=[0xfffffe0000006a00])
    assert analyse(recording, folder=cache(tmp_path)).names == ["schedule"]


def test_generated_code_is_named_while_it_is_loaded():
    recording = kernel_recording()
    for name in "bpf_prog_1_first", "bpf_prog_2_second":
        recording.ksymbol(name, MODULE, 64)
        recording.sample(kernel_stack=[MODULE + 8])
        recording.ksymbol(name, MODULE, 64, flags=1)
    recording.sample(kernel_stack=[MODULE + 8])
    assert analyse(recording).names == ["bpf_prog_1_first", "bpf_prog_2_second", None]


def test_guest_kernel_does_not_take_the_hosts_names(tmp_path):
    elf = Elf(vmlinux())
    recording = kernel_recording(0)
    recording.mmap("[guest.kernel.kallsyms]_text", TEXT, 0x1000, TEXT, pid=0, misc=GUEST_KERNEL)
    recording.sample(ip=TEXT, misc=GUEST_KERNEL, callchain=[], pid=0)
    options = ["--kallsyms", save(tmp_path / "list"), "--symbol-dir", vmlinux().parent]
    assert analyse(recording, *options).names == ["_text", None]
    recording.list_build_id("[guest.kernel.kallsyms]", elf.build_id, misc=GUEST_KERNEL, pid=0)
    assert analyse(recording, *options).names == ["_text", "first_function"]


@pytest.fixture
def own_vdso(tmp_path):
    mapping = re.search(r"(\w+)-(\w+) .*\[vdso]", Path("/proc/self/maps").read_text())
    start, end = int(mapping[1], 16), int(mapping[2], 16)
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        (tmp_path / "image").write_bytes(memory.read(end - start))
    return Elf(tmp_path / "image")


def vdso_recording(elf, function, build_id):
    recording = Recording()
    recording.mmap2("[vdso]", 0x7f0000000000, 0x2000, offset=0x7f0000000000)
    recording.sample(ip=0x7f0000000000 + elf.symbols[function].address)
    recording.list_build_id("[vdso]", build_id)
    return recording


def test_own_vdso_is_used_only_if_it_is_the_recorded_one(own_vdso):
    function = max((name for name in own_vdso.symbols if name.endswith("clock_gettime")), key=len)
    assert analyse(vdso_recording(own_vdso, function, own_vdso.build_id)).names == [function]
    for build_id in BUILD_ID, b"":
        assert analyse(vdso_recording(own_vdso, function, build_id)).names == [None]


def test_foreign_vdso_comes_from_the_cache(tmp_path):
    elf = Elf(built("kernel.c", "-shared", "-nostdlib", "-Wl,--build-id"))
    place(elf.path, id_path(tmp_path, elf.build_id) / "vdso")
    assert analyse(vdso_recording(elf, "second_function", elf.build_id), folder=tmp_path).names == ["second_function"]


@pytest.mark.parametrize("compiler, option", [("gcc", "-gdwarf-4"), ("gcc", "-gz"), ("clang", "-gdwarf-5"),
                                              ("aarch64-linux-gnu-gcc", "-g"), ("s390x-linux-gnu-gcc", "-g")])
def test_module_has_the_lines_of_its_text(tmp_path, compiler, option):
    need(compiler)
    source, path = tmp_path / "demo.c", tmp_path / "demo.ko"
    source.write_text('__attribute__((section(".init.text"))) int start(int n) { return n * n / 7 + n % 11; }\n'
                      "int first(int n) { return n + 1; }\n"
                      "int second(int n) { return n * 3; }\n")
    command(compiler, "-g", option, "-r", "-nostdlib", f"-Wl,--build-id=0x{BUILD_ID.hex()}", source, "-o", path)
    recording = kernel_recording()
    recording.list_build_id(path, BUILD_ID, KERNEL)
    recording.mmap(path, MODULE, 0x1000, pid=-1, misc=KERNEL)
    for function in "first", "second":
        recording.sample(kernel_stack=[MODULE + Elf(path).symbols[function].address + 4])
    result = analyse(recording)
    assert (result.names, result.lines) == (["first", "second"], [2, 3])


@pytest.mark.parametrize("order", ["as the kernel has it", "shuffled", "with junk", "with a symbol moved"])
@pytest.mark.parametrize("module_start", [MODULE, TEXT - 0x100000])
def test_every_symbol_of_a_long_list_is_found(tmp_path, order, module_start):
    """Such a list is indexed in parts. Aliases and the modules' unsorted lines may lie across any cut."""
    chance = random.Random(9)
    own = [f"{TEXT + 16 * i:x} t {name}_{i}\n" for i in range(4000) for name in ("alias", "function")]
    others = [f"{module_start + 16 * i:x} t driver_{i}\t[snd_pcm]\n" for i in range(2000)]
    chance.shuffle(others)
    if order == "shuffled":
        own = ["".join(pair) for pair in zip(own[::2], own[1::2])]
        chance.shuffle(own)
    elif order == "with junk":
        own[5001:5001] = ["junk\n"] * 1000
    elif order == "with a symbol moved":
        own[3000:3000] = own.pop(5000), own.pop(5000)
    save(id_path(tmp_path, BUILD_ID) / "kallsyms", "".join([f"{TEXT:x} T _text\n", *own, *others]))

    recording = Recording()
    recording.map_kernel(TEXT, 0x10000)
    recording.list_build_id("[kernel.kallsyms]", BUILD_ID, misc=KERNEL)
    recording.mmap("/lib/modules/6.1/snd-pcm.ko", module_start, 0x8000, pid=-1, misc=KERNEL)
    for start, count in (TEXT, 4000), (module_start, 2000):
        for i in range(count):
            recording.sample(kernel_stack=[start + 16 * i + chance.choice([0, 15])])
    assert analyse(recording, folder=tmp_path).names == (
        [f"function_{i}" for i in range(4000)] + [f"driver_{i}" for i in range(2000)])
