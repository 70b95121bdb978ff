"""Where binaries and their debug files are found, and what happens when what lies there is of no use."""
import ctypes.util
import os
import random
import resource
import zipfile

import pytest
from builder import KERNEL, Elf, Recording
from builder.simpleperf import Simpleperf
from harness import command, need, run
from symbols import PROGRAMS, analyse, app, id_path, place, sampled, second_version

GONE = "/nowhere/bin/app"


def split(folder, *options, link=True):
    """A stripped program and its debug file."""
    stripped, debug = place(app(*options), folder / "app"), folder / "app.debug"
    command("objcopy", "--only-keep-debug", stripped, debug)
    command("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug}"] * link, stripped)
    return stripped, debug


def test_missing_binary_is_listed_with_advice(tmp_path):
    recording = sampled(app(), name=GONE).write(tmp_path / "perf.data")
    result = analyse(recording)
    assert (result.names, result.binary["status"], result.binary["share"]) == ([None], "missing", 1)
    message = run("pfdump", "--format=script", recording).stderr
    assert GONE in message and "100%" in message and "--symbol-dir" in message


@pytest.mark.parametrize("where", ["cache", "old cache", "archive", "archive in dir", "any name", "binary_cache",
                                   "symfs"])
def test_binary_is_found_by_build_id(tmp_path, where):
    build_id = Elf(app()).build_id
    home, folder = tmp_path / "home", tmp_path / "given"
    path, options = {
        "cache": (id_path(home / ".debug", build_id) / "elf", []),
        "old cache": (id_path(home / ".debug", build_id), []),
        "archive": (id_path(tmp_path, build_id) / "elf", []),
        "archive in dir": (id_path(folder, build_id) / "elf", ["--symbol-dir", folder]),
        "any name": (folder / "deep/down/renamed", ["--symbol-dir", folder]),
        "binary_cache": (folder / GONE[1:], ["--symbol-dir", folder]),
        "symfs": (folder / GONE[1:], ["--symfs", folder]),
    }[where]
    place(app(), path)
    place(second_version(), folder / "app")
    result = analyse(sampled(app(), name=GONE), *options, folder=tmp_path, env={"HOME": str(home)})
    assert (result.names, result.binary["status"]) == (["hot"], "verified")
    assert os.path.samefile(result.binary["file"], path)


def test_short_build_id_matches_its_padded_form(tmp_path):
    program = app("-Wl,--build-id=0x0123456789abcdef")
    recording = sampled(program, name=GONE, build_id=None)
    recording.list_build_id(GONE, Elf(program).build_id.ljust(20, b"\0"))
    place(program, id_path(tmp_path, Elf(program).build_id) / "elf")
    assert analyse(recording, folder=tmp_path).names == ["hot"]


def test_without_build_id_the_file_that_shares_most_of_the_path_is_used(tmp_path):
    place(second_version(), tmp_path / "a/app")
    place(app(), tmp_path / "z/bin/app")
    result = analyse(sampled(app(), name=GONE, build_id=None), "--symbol-dir", tmp_path)
    assert (result.names, result.binary["status"]) == (["hot"], "unverified")


@pytest.mark.parametrize("name, member, method", [("base.apk!/lib/x86_64/libapp.so", "lib/x86_64/libapp.so", 0),
                                                  ("entry.hap!libapp.so", "libs/x86_64/libapp.so", 8)])
def test_library_is_read_from_its_package(tmp_path, name, member, method):
    with zipfile.ZipFile(tmp_path / name.split("!")[0], "w", method) as package:
        package.write(second_version(), "lib/x86_64/notlibapp.so")
        package.write(app(), member)
        package.comment = b"signed"
    for folder, options in (tmp_path, []), ("/data/app", ["--symbol-dir", tmp_path]):
        result = analyse(sampled(app(), name=f"{folder}/{name}"), *options)
        assert (result.names, result.binary["status"]) == (["hot"], "verified") and result.lines[0]


@pytest.mark.parametrize("where", ["beside", ".debug", "cache", "symbol-dir", "by id", "by path"])
def test_debug_file_gives_names_and_lines(tmp_path, where):
    stripped, debug = split(tmp_path, link=where in ("beside", ".debug"))
    build_id, root = Elf(stripped).build_id, tmp_path / "root"
    path = {
        "beside": debug,
        ".debug": tmp_path / ".debug/app.debug",
        "cache": id_path(tmp_path / ".debug", build_id) / "debug",
        "symbol-dir": root / "symbols/anything",
        "by id": id_path(root / "usr/lib/debug", build_id, ".debug"),
        "by path": root / f"usr/lib/debug{stripped}.debug",
    }[where]
    (root / "symbols").mkdir(parents=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    debug.rename(path)
    result = analyse(sampled(app(), "hidden", name=stripped), "--symfs", root, "--symbol-dir", root / "symbols",
                     folder=tmp_path)
    assert result.names == ["hidden"] and result.lines[0]
    assert result.binary["file"] == str(stripped)


def test_debug_link_is_checked_by_checksum_without_build_id(tmp_path):
    stripped, debug = split(tmp_path, "-Wl,--build-id=none")
    recording = sampled(app("-Wl,--build-id=none"), "hidden", name=stripped)
    assert analyse(recording).names == ["hidden"]
    debug.write_bytes(debug.read_bytes() + b"changed")
    result = analyse(recording)
    assert result.names[0].startswith("sub_") and "checksum" in result.binary["reason"]


def test_debug_file_of_another_build_is_refused(tmp_path):
    stripped, debug = split(tmp_path)
    command("objcopy", "--only-keep-debug", second_version(), debug)
    result = analyse(sampled(app(), name=stripped))
    assert result.names[0].startswith("sub_") and result.lines == [None]
    assert "another build" in result.binary["reason"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_debug_file_alone_gives_names_and_lines(tmp_path, linker):
    need(f"ld.{linker}")
    split(tmp_path, f"-fuse-ld={linker}")[0].unlink()
    result = analyse(sampled(app(f"-fuse-ld={linker}"), "hot", "main", name=GONE), "--symbol-dir", tmp_path)
    assert result.names == ["hot", "main"] and all(result.lines)
    assert "only its debug file" in result.binary["reason"]


def test_shared_dwarf_is_found_after_it_has_moved(tmp_path):
    need("dwz")
    program = place(app("-O2"), tmp_path / "given/app")
    shared = tmp_path / "common.debug"
    command("dwz", "-m", shared, program, place(app("-O2", "-DOTHER", "-O1"), tmp_path / "other"))
    shared.rename(tmp_path / "given/renamed")
    recording = sampled(program, "main").write(tmp_path / "perf.data")
    assert "common.debug" not in run("pfreport", "doctor", "--symbol-dir", program.parent, recording).stdout
    assert "common.debug" in run("pfreport", "doctor", recording).stdout


def test_debuginfod_is_asked_only_with_the_option(tmp_path):
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    stripped, debug = split(tmp_path / "build", link=False)
    served = tmp_path / "server/buildid" / Elf(stripped).build_id.hex()
    place(stripped, served / "executable")
    place(debug, served / "debuginfo")
    environment = {"HOME": str(tmp_path), "DEBUGINFOD_URLS": f"file://{tmp_path}/server",
                   "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")}
    recording = sampled(app(), "hidden", name=GONE)
    assert analyse(recording, env=environment).names == [None]
    assert not (tmp_path / "downloads").exists()
    result = analyse(recording, "--debuginfod", env=environment)
    assert result.names == ["hidden"] and result.lines[0]
    assert "DEBUGINFOD_URLS" in analyse(recording, "--debuginfod", env={"HOME": str(tmp_path)}).binary["reason"]


def test_a_download_that_no_sample_needs_is_not_cut_off_by_the_exit(tmp_path):
    """The kernel is opened ahead, on another thread, which is still fetching when the output is done."""
    if not ctypes.util.find_library("debuginfod"):
        pytest.skip("libdebuginfod is not installed")
    recording, build_id = Recording(), bytes(range(20))
    recording.map_kernel()
    recording.list_build_id("[kernel.kallsyms]", build_id, misc=KERNEL)
    served = place(app(), tmp_path / "server/buildid" / build_id.hex() / "executable")
    run("pfconvert", "--to=folded", "--debuginfod", "--jobs=2", recording.write(tmp_path / "perf.data"),
        env={"HOME": str(tmp_path), "DEBUGINFOD_URLS": f"file://{tmp_path}/server",
             "DEBUGINFOD_CACHE_PATH": str(tmp_path / "downloads")})
    assert (tmp_path / "downloads" / build_id.hex() / "executable").read_bytes() == served.read_bytes()


@pytest.mark.parametrize("option", ["--symbol-dir", "--symfs", "--kallsyms", "--vmlinux"])
def test_option_that_names_nothing_is_an_error(tmp_path, option):
    recording = sampled(app()).write(tmp_path / "perf.data")
    message = run("pfdump", option, tmp_path / "absent", recording, status=1).stderr
    assert f"{option} {tmp_path}/absent: No such file" in message


def test_fifos_devices_and_looping_links_are_not_read(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "up").symlink_to(".")
    (tmp_path / "app").symlink_to("fifo")
    for path in tmp_path / "fifo", tmp_path / "loop", tmp_path, "/dev/null", tmp_path / "fifo!/member":
        result = analyse(sampled(app(), name=path), "--symbol-dir", tmp_path, timeout=10)
        assert (result.names, result.binary["status"]) == ([None], "missing")


def test_debug_links_that_loop_end(tmp_path):
    first, second = (split(tmp_path / name, link=False)[0].rename(tmp_path / f"{name}.so") for name in "ab")
    command("objcopy", f"--add-gnu-debuglink={second}", first)
    command("objcopy", f"--add-gnu-debuglink={first}", second)
    assert analyse(sampled(app(), name=first), timeout=10).names[0].startswith("sub_")


@pytest.mark.parametrize("damage, cause", [(lambda data: data[:len(data) // 2], "cut short"),
                                           (lambda data: data[:30], "damaged ELF header"),
                                           (lambda data: b"", "not an ELF file"),
                                           (lambda data: b"#!/bin/sh\n" * 99, "not an ELF file")])
def test_corrupt_binary_costs_its_names_and_one_message(tmp_path, damage, cause):
    (tmp_path / "broken").write_bytes(damage(app().read_bytes()))
    recording = sampled(app(), name=tmp_path / "broken")
    recording.sample(ip=recording.map_elf(second_version())["hot"])
    path = recording.write(tmp_path / "perf.data")
    assert analyse(path).names == [None, "hot"]
    assert run("pfdump", "--format=script", path).stderr.count(cause) == 1


def test_corrupt_debug_file_leaves_the_binary_usable(tmp_path):
    stripped, debug = split(tmp_path, "-rdynamic")
    debug.write_bytes(debug.read_bytes()[:999])
    path = sampled(app("-rdynamic"), name=stripped).write(tmp_path / "perf.data")
    assert analyse(path).names == ["hot"]
    assert run("pfdump", "--format=script", path).stderr.count("app.debug is cut short") == 1


def test_randomly_damaged_binaries_do_no_harm(tmp_path):
    chance, original = random.Random(1), app().read_bytes()
    recording = sampled(app())
    for index in range(200):
        data = bytearray(original)
        for _ in range(40):
            data[chance.randrange(len(data))] = chance.choice([0, 1, 0x7f, 0x80, 0xff, chance.randrange(256)])
        (tmp_path / str(index)).write_bytes(data)
        mapped = recording.map_elf(app(), name=tmp_path / str(index), build_id=None)
        recording.sample(stack=range(mapped["_init"], mapped["_fini"], 13))
    recording.sample(ip=recording.map_elf(app())["main"])
    names = analyse(recording).names
    assert (names[0], names[-1], len(names)) == ("hot", "main", 202)


def test_more_binaries_than_descriptors(tmp_path):
    recording = Recording()
    for index in range(100):
        (tmp_path / str(index)).symlink_to(app())
        recording.sample(ip=recording.map_elf(tmp_path / str(index))["hot"])
    result = analyse(recording, "--jobs=2", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert result.names == ["hot"] * 100 and all(result.lines)


def test_unstripped_file_is_preferred_to_the_recordings_table(tmp_path):
    recording = Simpleperf()
    mapped = recording.map_elf(app(), name="/data/local/tmp/app", build_id="feature")
    recording.symbol_file("/data/local/tmp/app", [(*Elf(app()).symbols["hot"], "from_table")])
    recording.sample(ip=mapped["hot"] + 2)
    command("strip", app(), "-o", tmp_path / "app")
    for folder, name in [(PROGRAMS, "from_table"), (second_version().parent, "from_table"), (tmp_path, "from_table"),
                         (app().parent, "hot")]:
        result = analyse(recording, "--symbol-dir", folder)
        assert (result.names, result.binary["status"]) == ([name], "verified")
        assert bool(result.lines[0]) == (name == "hot")


def test_phones_paths_are_not_this_machines():
    recording = Simpleperf()
    recording.sample(ip=recording.map_elf(app(), build_id=None)["hot"])
    assert analyse(recording).names == [None]
