"""From an address in an ELF file to the name of its function."""
import json
import lzma
import re
import resource

import pytest
from builder import Elf, Recording
from harness import command, need, parse_script, run, stacks
from symbols import PROGRAMS, analyse, app, built, place, sampled

TRIPLES = {"x86_64": "x86_64-linux-gnu", "i686": "i686-linux-gnu", "aarch64": "aarch64-linux-gnu",
           "armv7l": "arm-linux-gnueabihf", "riscv64": "riscv64-linux-gnu", "ppc64le": "powerpc64le-linux-gnu",
           "s390x": "s390x-linux-gnu"}


def library(folder, arch, linker, compiling=(), linking=()):
    triple = TRIPLES[arch]
    linker = f"{triple}-ld" if linker == "bfd" else f"ld.{linker}"
    need(linker)
    code = built("calls.c", "-c", "-fPIC", *compiling, compiler=f"{triple}-gcc")
    command(linker, "-shared", "--build-id", *linking, code, "-o", folder / "lib.so")
    return folder / "lib.so"


def called_addresses(path, arch):
    """Where each calls_NAME() goes, according to objdump."""
    text = command(f"{TRIPLES[arch]}-objdump", "-d", "--no-show-raw-insn", path).stdout
    call = r"\s(?:call|bl|blx|jal|jalr|brasl)\s.*?\b([0-9a-f]+) <"
    return {name: int(re.findall(call, body)[-1], 16)
            for name, body in re.findall(r"<\.?calls_(\w+)>:\n(.*?)(?:\n\n|\Z)", text, re.S)}


LAYOUTS = [(arch, linker, (), ()) for arch in TRIPLES for linker in ("bfd", "lld", "mold")
           if (arch, linker) not in [("s390x", "lld"), ("riscv64", "lld")]] + [
    ("riscv64", "lld", ("-mno-relax",), ()),
    ("x86_64", "bfd", ("-fcf-protection",), ("-zibtplt",)),
    ("x86_64", "lld", ("-fcf-protection",), ("-zforce-ibt",)),
    ("i686", "bfd", ("-fcf-protection",), ("-zibtplt",)),
    ("x86_64", "bfd", (), ("-znow", "-s")),
    ("i686", "mold", (), ("-s",)),
    ("ppc64le", "bfd", (), ("-s",)),
    ("aarch64", "bfd", ("-mbranch-protection=standard",), ("-zpac-plt",)),
    ("armv7l", "bfd", ("-marm",), ("--long-plt",)),
]


@pytest.mark.parametrize("arch, linker, compiling, linking", LAYOUTS)
def test_stubs_are_named_after_what_they_call(tmp_path, arch, linker, compiling, linking):
    path = library(tmp_path, arch, linker, compiling, linking)
    stubs = called_addresses(path, arch)
    assert stubs.keys() == {"alpha", "beta", "gamma_"}
    recording = Recording(arch=arch)
    mapped = recording.map_elf(path)
    for name, address in stubs.items():
        for sample in mapped.base + address, mapped.base + address + 4, mapped[f"calls_{name}"] + 2:
            recording.sample(ip=sample)
    result = analyse(recording)
    assert result.names == [shown for name in stubs for shown in (f"{name}@plt", f"{name}@plt", f"calls_{name}")]
    assert {name: result.symbols[f"{name}@plt"]["address"] for name in stubs} == stubs


def test_function_descriptors_lead_to_the_code(tmp_path):
    path = library(tmp_path, "ppc64le", "bfd", ("-mbig-endian", "-mabi=elfv1"), ("-EB", "-melf64ppc"))
    text = command("powerpc64le-linux-gnu-objdump", "-d", path).stdout
    recording = Recording(arch="ppc64", order=">")
    base = recording.map_elf(path).base
    recording.sample(ip=base + int(re.search(r"(\w+) <\.calls_beta>:", text)[1], 16) + 28)
    recording.sample(ip=base + called_addresses(path, "ppc64le")["alpha"] + 8)
    assert analyse(recording).names == ["calls_beta", "alpha@plt"]


@pytest.mark.parametrize("mode, instruction", [("-mthumb", "adds"), ("-marm", "add")])
def test_code_is_read_in_its_own_instruction_set(tmp_path, mode, instruction):
    recording = Recording(arch="armv7l")
    recording.sample(ip=recording.map_elf(library(tmp_path, "armv7l", "bfd", (mode,)))["calls_gamma_"] & ~1)
    text = run("pfreport", "annotate", recording.write(tmp_path / "perf.data"), "calls_gamma_").stdout
    assert re.search(rf"\b{instruction}\s+r0, (r0, )?#3", text) and "gamma_@plt" in text


def test_stub_of_an_indirect_function_has_its_name(tmp_path):
    program = built(str(write(tmp_path / "a.c", """
        static int real(void) { return 1; }
        static void *resolve(void) { return real; }
        int chosen(void) __attribute__((ifunc("resolve")));
        int main(void) { return chosen() + 1; }""")))
    stub = re.search(r"<main>:.*?call +(\w+)", command("objdump", "-d", program).stdout, re.S)[1]
    recording = Recording()
    recording.sample(ip=recording.map_elf(program).base + int(stub, 16))
    assert analyse(recording).names == ["chosen@plt"]


def write(path, text):
    path.write_text(text)
    return path


def test_symbol_without_size_stays_in_its_section():
    sections = command("readelf", "-SW", app()).stdout
    recording = Recording()
    mapped = recording.map_elf(app())
    recording.sample(ip=mapped["_init"] + 4)
    recording.sample(ip=mapped.base + int(re.search(r" \.plt +PROGBITS +(\w+)", sections)[1], 16))
    first, second = analyse(recording).names
    assert first == "_init" and second != "_init"


def test_call_that_ends_a_function_belongs_to_it(tmp_path):
    recording = Recording()
    mapped = recording.map_elf(app())
    assert mapped["ends_in_call"] + mapped.size("ends_in_call") == mapped["next_in_file"]
    recording.sample(stack=[mapped["give_up"], mapped["next_in_file"]])
    assert stacks(recording.write(tmp_path / "perf.data")) == [["give_up", "ends_in_call"]]


def test_folded_functions_show_their_aliases():
    need("ld.lld")
    program = app("-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")
    result = analyse(sampled(program, "first_twin", "second_twin"))
    assert result.names == ["second_twin", "second_twin"]
    assert json.loads(result.symbols["second_twin"]["aliases"]) == ["first_twin"]


def test_functions_of_one_name_are_kept_apart(tmp_path):
    source = "__attribute__((used)) static int helper(int x) { return x * %d; }\n"
    first = write(tmp_path / "a.cc", source % 3 + "int f(int x) { return x; } int f(double x) { return x; }")
    program = built(str(first), str(write(tmp_path / "b.cc", source % 5 + "int main() {}")), compiler="g++")
    recording = sampled(program, "_Z1fi", "_Z1fd")
    base = recording.map_elf(program).base
    for address in re.findall(r"(\w+) t _ZL6helperi", command("nm", program).stdout):
        recording.sample(ip=base + int(address, 16))
    path = recording.write(tmp_path / "perf.data")
    rows = json.loads(run("pfreport", "top", "--format=json", path).stdout)["rows"]
    assert sorted((row["symbol"], row["self_samples"]) for row in rows) == [("f", 1)] * 2 + [("helper", 1)] * 2
    symbols = analyse(path).symbols
    assert (symbols["_Z1fi"]["signature"], symbols["_Z1fd"]["signature"]) == ("f(int)", "f(double)")


@pytest.mark.parametrize("option", ["-fuse-ld=lld", "-fuse-ld=mold", "-no-pie"])
def test_offsets_become_addresses_through_their_segment(tmp_path, option):
    need(*re.findall(r"=(\w+)", option))
    symbol = Elf(app(option)).symbols["hot"]
    result = analyse(sampled(app(option)))
    assert result.names == ["hot"] and result.symbols["hot"]["address"] == symbol.address
    ((_, frames),) = parse_script(run("pfdump", "--format=script", sampled(app(option)).write(tmp_path / "a")).stdout)
    assert frames[-1][1:3] == ("hot", 2)


def test_mini_debug_info_is_merged_with_exported_symbols(tmp_path):
    program, mini = place(app("-rdynamic"), tmp_path / "app"), tmp_path / "mini"
    command("objcopy", "--only-keep-debug", program, mini)
    command("objcopy", "--strip-all", "--keep-symbol=hidden", mini)
    mini.write_bytes(lzma.compress(mini.read_bytes(), preset=0))
    recording = sampled(program, "hidden", "hot")
    command("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}", program)
    assert analyse(recording).names == ["hidden", "hot"]

    mini.write_bytes(mini.read_bytes()[:-99])
    command("objcopy", f"--update-section=.gnu_debugdata={mini}", program)
    result = analyse(recording)
    assert result.names[1] == "hot" and "damaged MiniDebugInfo" in result.binary["reason"]


@pytest.mark.parametrize("arch, options", [("x86_64", ()), ("s390x", ()), ("i686", ()),
                                           ("armv7l", ("-funwind-tables",))])
def test_stripped_function_is_one_row(tmp_path, arch, options):
    original = app("-rdynamic", *options, compiler=f"{TRIPLES[arch]}-gcc")
    command(f"{TRIPLES[arch]}-strip", original, "-o", tmp_path / "app")
    recording = Recording(arch=arch)
    mapped = recording.map_elf(original, name=tmp_path / "app")
    start = mapped["hidden"] & ~1 if arch == "armv7l" else mapped["hidden"]
    for address in start, start + mapped.size("hidden") - 2, mapped["hot"] + 2:
        recording.sample(ip=address)
    result = analyse(recording)
    name = f"sub_{start - mapped.base:x}"
    assert result.names == [name, name, "hot"] and result.symbols[name]["invented"]


@pytest.mark.parametrize("mangling", [(), ("-Csymbol-mangling-version=v0",)])
def test_rust_names_are_demangled(tmp_path, mangling):
    need("rustc")
    command("rustc", "--crate-type=lib", "--emit=obj", "-O", *mangling, PROGRAMS / "names.rs", "-o", tmp_path / "a.o")
    command("ld", "-shared", tmp_path / "a.o", "-o", tmp_path / "a.so")
    (stored,) = [name for name in Elf(tmp_path / "a.so").symbols if "area" in name]
    recording = sampled(tmp_path / "a.so", stored)
    result = analyse(recording)
    assert result.names[0] in ("names::shapes::Square::area", "<names::shapes::Square>::area")
    assert stored in result.symbols and analyse(recording, "--no-demangle").names == [stored]


def test_unusual_names_are_shown_readably_or_as_stored(tmp_path):
    doubling = "_Z1fI1AIiiE" + "".join(f"S0_IS{n}_S{n}_E" for n in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") + "Evv"
    shown = {
        "_ZN3foo3barIiEEvT_.cold": "foo::bar<int>",
        "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
        "_ZN" + "4abcd" * 400 + "Ev": "::".join(["abcd"] * 400),
        "__dl__ZN6soinfo4linkEv": "[linker]soinfo::link",
        "__dl___libc_init": "[linker]__libc_init",
    }
    shown |= {name: name for name in ["_Znot", doubling, "_Z1fI" + "P" * 100_000 + "iEvv", "_R" + "I" * 8000]}
    shown["_Z1fI" + "P" * 8000 + "iEvv"] = None  # it may go either way, but must not exhaust the stack
    code = "".join(f'.type "{name}", %function\n"{name}": .fill 8\n.size "{name}", 8\n' for name in shown)
    path = built(str(write(tmp_path / "a.s", code)), "-shared", "-nostdlib")
    assert analyse(sampled(path, *shown), timeout=20).names[:-1] == list(shown.values())[:-1]


@pytest.fixture
def wordy(tmp_path):
    """A library with a string table of megabytes, and its functions."""
    names = [f"f{length}_".ljust(length, "x") for length in range(8, 3200)]
    assert sum(map(len, names)) > 4 << 20
    code = "".join(f".type {name}, %function\n{name}: .fill 8\n.size {name}, 8\n" for name in names)
    return built(str(write(tmp_path / "a.s", code)), "-shared", "-nostdlib"), names


def test_a_huge_string_table_gives_short_and_long_names(wordy):
    path, names = wordy
    assert analyse(sampled(path, *names)).names == names


def test_huge_string_tables_do_not_use_up_the_descriptors(tmp_path, wordy):
    path, (name, *_) = wordy
    recording = Recording()
    for i in range(40):
        link = tmp_path / f"lib{i}.so"
        link.symlink_to(path)
        recording.sample(ip=recording.map_elf(path, name=link)[name] + 2)
    result = analyse(recording, "--jobs=2", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert result.names == [name] * 40


@pytest.mark.parametrize("arch, style", [("x86_64", "gnu"), ("i686", "sysv"), ("s390x", "gnu")])
def test_file_without_section_headers_has_its_exported_names(tmp_path, arch, style):
    need("llvm-objcopy")
    original = app("-rdynamic", f"-Wl,--hash-style={style}", compiler=f"{TRIPLES[arch]}-gcc")
    command("llvm-objcopy", "--strip-sections", original, tmp_path / "app")
    recording = Recording(arch=arch)
    mapped = recording.map_elf(original, name=tmp_path / "app")
    for function in "hot", "main", "hidden":
        recording.sample(ip=mapped[function] + 2)
    assert analyse(recording).names == ["hot", "main", f"sub_{mapped['hidden'] - mapped.base:x}"]


@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_stripped_go_program_is_named_from_its_runtimes_table(tmp_path, mode):
    need("go")
    original, names = tmp_path / "original", ["main.leaf", "main.outer", "runtime.main", "runtime.mallocgc"]
    command("go", "build", f"-buildmode={mode}", "-o", original, PROGRAMS.parent / "lines/inlined.go")
    command("strip", original, "-o", tmp_path / "app")
    assert analyse(sampled(original, *names, name=tmp_path / "app", build_id=None)).names == names


def test_signal_trampoline_is_named_in_a_frame_pointer_chain(tmp_path):
    recording = Recording()
    mapped = recording.map_elf(app("-static", "-Wl,--undefined=sigaction"))
    recording.sample(stack=[mapped["hot"] + 2, mapped["__restore_rt"], mapped["main"] + 8])
    assert stacks(recording.write(tmp_path / "perf.data"), "--no-inline") == [["hot", "__restore_rt", "main"]]
