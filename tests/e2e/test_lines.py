"""Lines and inline chains, compared with llvm-symbolizer's at many addresses."""
import json
import os
import random
import re
import shutil

import pytest
from builder import Recording
from harness import ROOT, command, database, need, run, stacks

SOURCES = ROOT / "tests/programs/lines"
C_SOURCES = [SOURCES / "inlined.c", SOURCES / "elsewhere.c"]


def build(folder, compiler, *flags, sources=C_SOURCES, name="program"):
    need(compiler)
    command(compiler, "-O2", "-g", "-Wl,--build-id", *flags, *sources, "-o", name, cwd=folder)
    return folder / name


def section(program, name):
    """Its address, offset and size."""
    fields = re.search(rf"{re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", command("readelf", "-SW", program).stdout)
    return [int(field, 16) for field in fields.groups()]


def addresses_in(program, limit=2000):
    start, _, size = section(program, ".text")
    return sorted(random.Random(1).sample(range(start, start + size), min(size, limit)))


def sampled(program, addresses):
    recording = Recording()
    base = recording.map_elf(program).base
    for address in addresses:
        recording.sample(ip=base + address)
    return recording.write(program.with_suffix(".data"))


def link(function, file, line):
    return (function, os.path.normpath(file), line) if line else (function,)


def our_chains(program, addresses):
    """Innermost first. The physical function is named by the symbol table, so it is left out of the comparison."""
    chains = {}
    for sample, *fields in database(sampled(program, addresses)).execute(
            "SELECT sample_id, iif(inlined, linkage_name, NULL), file, line FROM sample_stack ORDER BY 1, level"):
        chains.setdefault(sample, []).append(link(*fields))
    return list(chains.values())


def llvm_chains(program, addresses):
    need("llvm-symbolizer")
    output = command("llvm-symbolizer", "--no-demangle", "--output-style=JSON", "-e", program,
                     input="\n".join(map(hex, addresses)).encode()).stdout
    chains = [json.loads(line)["Symbol"] for line in output.splitlines()]
    return [[link(None if place is chain[-1] else place["FunctionName"], place["FileName"], place["Line"])
             for place in chain] for chain in chains]


def assert_agreement(program, addresses=None, expected=None):
    addresses = addresses or addresses_in(program)
    expected = expected or llvm_chains(program, addresses)
    assert max(map(len, expected)) >= 3
    assert dict(zip(addresses, our_chains(program, addresses))) == dict(zip(addresses, expected))


def with_expectation(program):
    """For a program that is about to be changed."""
    addresses = addresses_in(program)
    return program, addresses, llvm_chains(program, addresses)


def findings(program):
    return run("pfreport", "doctor", sampled(program, addresses_in(program)), status=None).stdout


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-gz", "-flto", "-gdwarf64"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c(tmp_path, compiler, flags):
    if compiler == "clang" and flags == "-flto":
        need("ld.lld")
        flags += " -fuse-ld=lld"
    assert_agreement(build(tmp_path, compiler, *flags.split()))


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_split_dwarf(tmp_path, compiler, version):
    """llvm-symbolizer 14 loses some calls in gcc's split files, so it is asked about the same code built whole."""
    _, *expectation = with_expectation(build(tmp_path, compiler, version))
    objects = [build(tmp_path, compiler, "-c", "-gsplit-dwarf", version, sources=[source], name=source.stem + ".o")
               for source in C_SOURCES]
    assert len(list(tmp_path.glob("*.dwo"))) == 2
    assert_agreement(build(tmp_path, compiler, sources=objects), *expectation)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp(tmp_path, compiler):
    assert_agreement(build(tmp_path, compiler, sources=[SOURCES / "inlined.cpp"]))


def test_rust(tmp_path):
    need("rustc")
    command("rustc", "-O", "-g", SOURCES / "inlined.rs", "-o", tmp_path / "program")
    assert_agreement(tmp_path / "program")


def test_go(tmp_path):
    need("go")
    command("go", "build", "-o", tmp_path / "program", SOURCES / "inlined.go")
    assert_agreement(tmp_path / "program")


@pytest.mark.parametrize("compiler", ["s390x-linux-gnu-gcc", "i686-linux-gnu-gcc", "aarch64-linux-gnu-gcc"])
def test_other_byte_orders_and_sizes(tmp_path, compiler):
    assert_agreement(build(tmp_path, compiler, "-gz"))


def test_units_without_aranges_beside_units_with_them(tmp_path):
    other = build(tmp_path, "clang", "-c", sources=C_SOURCES[:1], name="inlined.o")
    assert_agreement(build(tmp_path, "gcc", sources=[other, C_SOURCES[1]]))


@pytest.mark.parametrize("method", ["zlib-gnu", "zstd"])
def test_other_compressions(tmp_path, method):
    program, *expectation = with_expectation(build(tmp_path, "gcc"))
    if command("objcopy", f"--compress-debug-sections={method}", program, status=None).returncode:
        pytest.skip(f"objcopy lacks {method}")
    assert_agreement(program, *expectation)


def test_a_separate_debug_file_that_shares_its_names_through_dwz(tmp_path):
    need("dwz")
    program, *expectation = with_expectation(build(tmp_path, "g++", sources=[SOURCES / "inlined.cpp"]))
    command("objcopy", "--only-keep-debug", program, tmp_path / "a.debug")
    shutil.copy(tmp_path / "a.debug", tmp_path / "b.debug")
    command("dwz", "-m", tmp_path / "common.debug", "a.debug", "b.debug", cwd=tmp_path)
    command("objcopy", "--compress-debug-sections", tmp_path / "common.debug")
    command("objcopy", "--strip-all", "--add-gnu-debuglink=a.debug", program, cwd=tmp_path)
    assert_agreement(program, *expectation)

    (tmp_path / "common.debug").unlink()
    assert "common.debug" in findings(program)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_discarded_code_gives_no_lines(tmp_path, linker):
    """Live code is the same with and without the unused function, and so must its lines be."""
    need(f"ld.{linker}")
    flags = [f"-fuse-ld={linker}", "-ffunction-sections", "-Wl,--gc-sections"]
    plain, addresses, expected = with_expectation(build(tmp_path, "gcc", *flags, name="plain"))
    program = build(tmp_path, "gcc", "-DWITH_UNUSED", *flags)
    shift = section(program, ".text")[0] - section(plain, ".text")[0]  # the unwind tables before it differ in size
    assert_agreement(program, [address + shift for address in addresses], expected)


@pytest.mark.parametrize("replacement", [None, os.mkfifo])
def test_a_missing_split_file_is_named_and_lines_remain(tmp_path, replacement):
    program, addresses, expected = with_expectation(build(tmp_path, "gcc", "-gsplit-dwarf"))
    split, = tmp_path.glob("*inlined.dwo")
    split.unlink()
    if replacement:
        replacement(split)
    assert split.name in findings(program)
    assert [chain[0][1:] for chain in our_chains(program, addresses)] == [chain[0][1:] for chain in expected]


def test_a_package_of_split_files_is_read_or_the_cause_is_named(tmp_path):
    need("llvm-dwp")
    objects = [build(tmp_path, "clang", "-c", "-gsplit-dwarf", sources=[source], name=source.stem + ".o")
               for source in C_SOURCES]
    program, *expectation = with_expectation(build(tmp_path, "clang", sources=objects))
    command("llvm-dwp", "-e", program, "-o", f"{program}.dwp")
    for split in tmp_path.glob("*.dwo"):
        split.unlink()
    if "a .dwp file takes libdw 0.191" not in findings(program):
        assert_agreement(program, *expectation)


def test_a_function_whose_dwarf_has_another_name_is_one_physical_frame(tmp_path):
    program = build(tmp_path, "gcc")
    command("objcopy", "--redefine-sym", "outer=renamed", program)
    found = {tuple(names) for names in stacks(sampled(program, addresses_in(program)))}
    assert ("inner", "middle", "renamed") in found
    assert not any("outer" in names for names in found)


@pytest.mark.parametrize("name, flags", [(".debug_info", []), (".debug_line", []), (".debug_abbrev", []),
                                         (".debug_info", ["-gz"])])
def test_corrupt_dwarf_costs_lines_and_one_message(tmp_path, name, flags):
    program = build(tmp_path, "gcc", *flags)
    addresses = addresses_in(program)
    _, offset, size = section(program, name)
    data = bytearray(program.read_bytes())
    data[offset + 4:offset + size] = b"\xff" * (size - 4)
    program.write_bytes(data)
    done = run("pfdump", "--format=script", sampled(program, addresses))
    assert "outer" in done.stdout
    assert done.stderr.count("DWARF is corrupt") == 1


def test_randomly_damaged_dwarf_never_costs_names(tmp_path):
    program = build(tmp_path, "gcc")
    path, intact = sampled(program, addresses_in(program)), program.read_bytes()
    expected = stacks(path, "--no-inline")
    sections = [section(program, f".debug_{name}") for name in ("info", "abbrev", "line", "rnglists")]
    chance = random.Random(1)
    for _, offset, size in sections * 10:
        data = bytearray(intact)
        for _ in range(4):
            data[offset + chance.randrange(size)] = chance.randrange(256)
        program.write_bytes(data)
        assert [names[-1:] for names in stacks(path)] == expected
