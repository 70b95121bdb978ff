"""pfrecord, on programs of known shape. Work is bounded by CPU time, so counts hold on a busy machine."""
import collections
import contextlib
import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import BIN, ROOT, can_record, command, database, jsonl, need, parse_script, record, run, stacks

EVERY_MILLISECOND = ("-e", "cpu-clock:u", "-c", "1000000")
CALLERS = {"in_parent": ["run_two_threads", "main"], "in_thread": [], "in_child": ["main"], "after_exec": ["main"]}
FOREVER = 30000
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


@pytest.fixture(scope="module")
def programs():
    """A folder that any user can read."""
    if not can_record():
        pytest.skip("recording is not possible here")
    with tempfile.TemporaryDirectory() as name:
        folder, sources = Path(name), ROOT / "tests/programs"
        folder.chmod(0o755)
        for program in ("family", "naps_and_lock"):
            command("gcc", "-g", "-O0", "-D_GNU_SOURCE", "-pthread", "-Wl,--build-id", "-o", folder / program,
                    sources / f"{program}.c")
        command("gcc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", folder / "fake.so", sources / "fake_counters.c")
        yield folder


@pytest.fixture(autouse=True)
def family(programs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return programs / "family"


def pfrecord(*arguments, **options):
    return run("pfrecord", *arguments, **options)


def need_root(event="cpu-clock"):
    if os.geteuid() or not can_record(event):
        pytest.skip(f"this takes root, and {event}")


@contextlib.contextmanager
def started(*words, **options):
    """A process in a group of its own, which is gone afterwards."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    with subprocess.Popen(list(map(str, words)), text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_bytes(size=0):
    wait_until(lambda: os.path.exists("perf.data") and os.path.getsize("perf.data") > size)


def known_stacks(all_stacks):
    """How many stacks are those of each part of the family, with the right callers."""
    counts = collections.Counter()
    for stack in all_stacks:
        for part, callers in CALLERS.items():
            counts[part] += stack[:3 + len(callers)] == ["step", "spin", part, *callers]
    return +counts


def stacks_by_perf():
    text = command("perf", "script", "--no-inline", "-F", "comm,ip,sym,dso").stdout
    return [[frame[1] for frame in frames] for _, frames in parse_script(text)]


def items(kind, path="perf.data"):
    return [item for item in jsonl(path) if kind in (item["kind"], item.get("name"))]


def is_packed():
    return any(feature["id"] == 250 for feature in items("feature"))


def totals(done):
    return {line.split()[1]: int(line.split()[0]) for line in done.stdout.splitlines()}


@pytest.mark.parametrize("form", [(), ("--raw",)], ids=["packed", "raw"])
@pytest.mark.parametrize("method", ["fp", "dwarf"])
def test_both_readers_find_the_known_stacks_across_fork_and_exec(family, method, form):
    pfrecord(*EVERY_MILLISECOND, "--call-graph", method, *form, family, 40, umask=0)
    assert is_packed() == (not form)
    assert os.stat("perf.data").st_mode & 0o777 == 0o600
    ours = known_stacks(stacks("perf.data"))
    assert all(ours[part] >= 25 for part in CALLERS), ours
    assert known_stacks(stacks_by_perf()) == ours


@pytest.mark.parametrize("event, period, work", [("cpu-clock:u", 1000000, [150]), ("faults:u", 10, [5000, "faults"])])
def test_sample_counts_are_within_five_percent_of_perf_s(family, event, period, work):
    record("peer.data", "-N", "-B", "-c", period, family, *work, event=event)
    pfrecord("-e", event, "-c", period, family, *work)
    expected = len(items("SAMPLE", "peer.data"))
    assert expected > 400
    assert len(items("SAMPLE")) == pytest.approx(expected, rel=0.05)


def test_a_packed_recording_needs_no_binary(family):
    shutil.copy(family, "mine")
    pfrecord(*EVERY_MILLISECOND, "-g", "./mine", 20)
    os.remove("mine")
    assert set(known_stacks(stacks("perf.data"))) == set(CALLERS)


def test_the_raw_recording_stays_if_a_binary_is_missing(family):
    shutil.copy(family, "mine")
    done = pfrecord(*EVERY_MILLISECOND, "--call-graph=dwarf", "sh", "-c", "./mine 20; rm mine; exit 7", status=7)
    assert "mine is missing" in done.stderr and "stays raw" in done.stderr
    assert set(known_stacks(stacks("perf.data", "--symbol-dir", family.parent))) == set(CALLERS)


def test_a_file_that_took_the_recording_s_place_is_left_alone():
    script = "read line; mv perf.data moved; echo mine >perf.data"
    with started(BIN / "pfrecord", *EVERY_MILLISECOND, "sh", "-c", script) as recorder:
        wait_for_bytes()
        assert "stays raw" in recorder.communicate("\n", 30)[1]
    assert Path("perf.data").read_text() == "mine\n"
    run("pfdump", "--check", "moved")


def test_inheritance_can_be_turned_off(family):
    pfrecord(*EVERY_MILLISECOND, "-g", "--no-inherit", family, 20)
    assert set(known_stacks(stacks("perf.data"))) == {"in_parent"}


@pytest.mark.parametrize("method", ["fp", "dwarf"])
@pytest.mark.parametrize("targets, parts", [("-p {pid}", {"in_parent", "in_thread"}), ("-t {tid}", {"in_thread"}),
                                            ("-p {pid},{pid} -t {tid}", {"in_parent", "in_thread"})])
def test_running_tasks_are_described_and_recorded_until_they_end(family, targets, parts, method):
    with started(family, 40, "waiting") as target:
        targets = targets.format(pid=target.pid, tid=int(target.stdout.readline())).split()
        with started(BIN / "pfrecord", *EVERY_MILLISECOND, "--call-graph", method, "--raw", *targets) as recorder:
            wait_for_bytes()
            target.communicate("\n", 30)
            assert recorder.wait(30) == 0
    ours = known_stacks(stacks("perf.data"))
    assert set(ours) == parts and all(25 <= count <= 60 for count in ours.values()), ours
    assert known_stacks(stacks_by_perf()) == ours
    assert database("perf.data").execute("SELECT DISTINCT comm FROM sample_view").fetchall() == [("family",)]


def test_the_whole_machine_includes_what_ran_before_and_the_kernel(family):
    need_root()
    with started(family, 20, "waiting") as target:
        target.stdout.readline()
        with started(BIN / "pfrecord", "-a", "-g", "-e", "cpu-clock", "-F", 1000, "--raw") as recorder:
            wait_for_bytes()
            target.communicate("\n", 30)
            recorder.terminate()
            assert recorder.wait(30) == 0
    assert set(known_stacks(stacks("perf.data", "--pid", target.pid))) == {"in_parent", "in_thread"}
    assert any(mapping["path"].startswith("[kernel.kallsyms]") for mapping in items("MMAP2"))


@pytest.mark.parametrize("is_cpu_wide", [False, True])
def test_a_file_mapped_before_and_during_the_run_is_described_alike(is_cpu_wide):
    need_root()
    need("lsattr")
    shell = os.path.realpath(shutil.which("sh"))
    if is_cpu_wide and command("lsattr", "-v", shell, status=None).returncode:
        pytest.skip("the file system does not tell inode generations")
    with started("sh", "-c", "echo; read line; sh -c true; true") as target:
        target.stdout.readline()
        with started(BIN / "pfrecord", "--raw", *(["-a"] if is_cpu_wide else ["-p", target.pid])) as recorder:
            wait_for_bytes()
            target.communicate("\n", 30)
            if is_cpu_wide:
                recorder.terminate()
            assert recorder.wait(30) == 0
    family_of_target = {target.pid} | {fork["pid"] for fork in items("FORK") if fork["ppid"] == target.pid}
    shells = [[mapping.get(key) for key in ("build_id", "inode", "inode_generation")] for mapping in items("MMAP2")
              if mapping["pid"] in family_of_target and mapping["path"] == shell]
    assert len(shells) == 2 and shells[0] == shells[1]


def test_one_cpu_is_sampled_but_code_that_was_mapped_on_another_has_names(family):
    need_root()
    need("taskset")
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    script = f"mkfifo go; taskset -c {first} {family} 20 waiting <>go | (read tid; taskset -pc {last} $tid; echo >go)"
    pfrecord(*EVERY_MILLISECOND, "-g", "--raw", "-C", last, "sh", "-c", script)
    assert {sample["cpu"] for sample in items("SAMPLE")} == {last}
    assert "in_thread" in known_stacks(stacks("perf.data", "--comm", "family"))


def test_kernel_code_has_names_in_both_readers(family):
    need_root()
    pfrecord("-e", "cpu-clock", "-g", family, 20000, "faults")
    for found in (stacks("perf.data"), stacks_by_perf()):
        assert any("handle_mm_fault" in stack for stack in found)


def test_switches_give_the_stack_and_length_of_a_wait(programs):
    need_root("sched:sched_switch")
    pfrecord("-e", "cpu-clock,sched:sched_swi*", "-F", 100, "--switch-events", "--call-graph=dwarf",
             programs / "naps_and_lock")
    assert len({event["attr"]["sample_type"] for event in items("event")}) == 1
    lines = run("pfconvert", "--to=folded", "--weight=offcpu", "perf.data").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in lines if ";main;wait_for_lock;" in line) > 150e6
    by_perf = command("perf", "script", "-G")
    assert by_perf.stdout.count("prev_comm=naps_and_lock") >= 25 and "libtraceevent" not in by_perf.stderr


def test_every_lost_record_is_counted(family):
    """The recorder is stopped while its smallest buffer overflows."""
    script = f"kill -STOP $PPID; {family} 5000 faults; kill -CONT $PPID"
    done = pfrecord("-e", "faults:u", "-c", 1, "-m", 1, "sh", "-c", script)
    lost = max(sum(loss["lost"] for loss in items(kind)) for kind in ("LOST", "LOST_SAMPLES"))
    assert f"lost {lost} records" in done.stderr
    assert f"{lost:,}" in run("pfreport", "doctor", "perf.data").stdout
    assert lost > 4000 and 5000 < lost + len(items("SAMPLE")) < 5600


def test_records_that_wrap_around_the_buffer_are_whole(family):
    done = pfrecord(*EVERY_MILLISECOND, "--call-graph=dwarf,1001", "-m", "32K", "--raw", family, 60)
    assert os.path.getsize("perf.data") > 100000
    assert f"{len(items('SAMPLE'))} samples" in done.stderr


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 143)])
@pytest.mark.parametrize("mode", [(), ("--count",)])
def test_the_command_s_exit_status_is_passed_on(script, status, mode):
    pfrecord(*mode, "-e", "cpu-clock:u", "sh", "-c", script, status=status)


@pytest.mark.parametrize("words", [("grep", "-a", "^Sig[BI]", "/proc/self/status"), ("ls", "-a", "/proc/self/fd"),
                                   ("env",), ("cat", "/proc/self/limits")], ids=lambda words: words[0])
def test_the_command_starts_as_it_would_without_the_recorder(words):
    assert pfrecord(*EVERY_MILLISECOND, "--raw", *words).stdout == command(*words).stdout


def test_the_duration_ends_the_command():
    done = pfrecord(*EVERY_MILLISECOND, "--duration", 0.3, "sh", "-c", "echo $$; exec sleep 200")
    assert not os.path.exists(f"/proc/{int(done.stdout)}") and is_packed()


def test_a_signal_is_passed_on_and_the_recording_is_finished(family):
    with started(BIN / "pfrecord", *EVERY_MILLISECOND, "-g", family, FOREVER, "executed") as recorder:
        wait_for_bytes(5000)
        recorder.terminate()
        assert recorder.wait(30) == 128 + signal.SIGTERM
    assert is_packed() and known_stacks(stacks("perf.data"))["after_exec"]


def test_ctrl_c_finishes_the_recording(family):
    keyboard, terminal = pty.openpty()

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))

    with started(BIN / "pfrecord", *EVERY_MILLISECOND, "-g", family, FOREVER, "executed",
                 preexec_fn=take_terminal) as recorder:
        wait_for_bytes(5000)
        os.write(keyboard, b"\x03")
        assert recorder.wait(30) == 128 + signal.SIGINT
    os.close(keyboard)
    os.close(terminal)
    assert is_packed() and known_stacks(stacks("perf.data"))["after_exec"]


def test_a_killed_run_is_recoverable(family):
    with started(BIN / "pfrecord", *EVERY_MILLISECOND, "-g", family, FOREVER, "executed") as recorder:
        wait_for_bytes(8000)
        recorder.kill()
    assert os.listdir() == ["perf.data"]
    run("pfconvert", "perf.data", "-o", "clean.data", status=3)
    assert known_stacks(stacks("clean.data"))["after_exec"] > 20


def with_room_for(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_failed_write_is_an_error_that_keeps_what_was_recorded(family):
    done = pfrecord(*EVERY_MILLISECOND, "-g", family, FOREVER, "executed", status=1, **with_room_for(10000))
    assert "File too large" in done.stderr and "is kept" in done.stderr
    assert known_stacks(stacks("perf.data", status=3))["after_exec"] > 20


def test_an_old_file_is_replaced_only_by_force_and_by_a_run_that_starts():
    old = Path("perf.data")
    old.write_text("old")
    assert "--force" in pfrecord("touch", "ran", status=1).stderr
    assert "No such file" in pfrecord("--force", "./absent", status=127).stderr
    assert "Permission denied" in pfrecord("--force", "./perf.data", status=126).stderr
    pfrecord("--force", "-e", "absent", "touch", "ran", status=1)
    pfrecord("--force", "touch", "ran", status=1, **with_room_for(100))
    assert os.listdir() == ["perf.data"] and old.read_text() == "old"
    for _ in range(2):
        pfrecord("--force", "--raw", "true")
        run("pfdump", "--check", old)


@pytest.mark.parametrize("words, status, message", [
    ("-e cyclez true", 1, "no event is called 'cyclez'"),
    ("-e cpu-clock:z true", 1, "modifier"),
    ("-e sched:absent true", 1, "tracepoint"),
    ("-e {cycles,instructions} true", 2, "groups"),
    ("-F 2000000000 true", 1, "perf_event_max_sample_rate"),
    ("-e cpu-clock:u -c 100 true", 1, "nanoseconds"),
    ("-e cpu-clock:u -b true", 1, "cannot sample these branches"),
    ("-e cpu-clock:u --call-graph fp,65535 true", 1, "perf_event_max_stack"),
    ("--call-graph dwarf -m 1 true", 1, "raise -m"),
    ("-p 4194304", 1, "no process"), ("-t 4194304", 1, "no thread"), ("-C 99999", 1, "no CPU"),
    ("-o - true", 1, "regular file"), ("-o . --force true", 1, "regular file"), ("-o a/b true", 1, "cannot create"),
    ("", 2, "give a command"), ("-F 0 true", 2, "-F takes"), ("-c 1 -F 1 true", 2, "not both"),
    ("-a -p 4194304", 2, "do not go"), ("-C 3-1", 2, "ranges"), ("--duration nan true", 2, "seconds"),
    ("--call-graph dwarf,65529 true", 2, "65528"), ("--call-graph lbr true", 2, "fp or dwarf"),
    ("-j sideways true", 2, "branch filter"), ("-m 3X true", 2, "-m takes"), ("--count -g true", 2, "--count"),
])
def test_a_refusal_names_its_cause_and_leaves_no_file(words, status, message):
    assert message in pfrecord(*words.split(), status=status).stderr
    assert not os.listdir()


def test_totals_are_counted_across_children_without_a_file(family):
    faults = totals(pfrecord("--count", "-e", "faults:u,cs:u", family, 3000, "faults"))["faults:u"]
    assert 3000 < faults < 3300
    assert totals(pfrecord("--count", "-e", "task-clock:u", family, 30))["task-clock:u"] >= 115e6
    assert not os.listdir()


def test_counting_a_running_process_ends_with_it(family):
    with started(family, 1, "waiting") as target:
        target.stdout.readline()
        release = ("sh", "-c", "echo; exec sleep 200")
        with started(BIN / "pfrecord", "--count", "-e", "task-clock:u", "-p", target.pid, *release) as recorder:
            target.stdin.write(recorder.stdout.readline())
            target.stdin.flush()
            assert recorder.wait(30) == 0
            assert int(recorder.stdout.read().split()[0]) >= 2e6


def test_what_is_listed_can_be_opened():
    names = pfrecord("--list").stdout.split()
    plain = [name for name in names if ":" not in name.removesuffix(":u")]
    assert any(name.startswith("cpu-clock") for name in plain)
    assert ("sched:sched_switch" in names) == can_record("sched:sched_switch")
    assert len(pfrecord("--count", "-e", ",".join(plain), "true").stdout.splitlines()) == len(plain)


class TestUnprivileged:
    @pytest.fixture
    def as_nobody(self, programs):
        need_root()
        need("setpriv")
        if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
            pytest.skip("perf_event_paranoid is not 2")
        tool = shutil.copy(BIN / "pfrecord", programs)
        with tempfile.TemporaryDirectory() as home:
            os.chown(home, 65534, 65534)
            yield lambda *words, **options: command(*NOBODY, tool, *words, cwd=home, **options)

    def test_the_kernel_is_left_out_with_a_note(self, as_nobody, family):
        said = as_nobody("-e", "cpu-clock", "--call-graph=dwarf", family, 10).stderr
        assert "the event is cpu-clock:u" in said and "samples, packed" in said

    @pytest.mark.parametrize("words, advice", [("-e cpu-clock:k true", "perf_event_paranoid=1"),
                                               ("-e cpu-clock:u -a true", "perf_event_paranoid=0"),
                                               ("-e cpu-clock:u -m 256M true", "ulimit -l")])
    def test_a_limit_is_named(self, as_nobody, words, advice):
        limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))}
        assert advice in as_nobody(*words.split(), status=1, **limited).stderr

    def test_buffers_shrink_to_what_may_be_locked(self, as_nobody):
        as_nobody("--call-graph=dwarf", "true", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))

    def test_another_user_s_process_is_refused(self, as_nobody, family):
        with started(family, 1, "waiting") as target:
            assert "another user's" in as_nobody("-p", target.pid, status=1).stderr


class TestOtherMachines:
    """What reaches the kernel is read here by the layout in <linux/perf_event.h>."""
    USER, KERNEL, HYPERVISOR, HOST, GUEST, PRECISE = 1 << 4, 1 << 5, 1 << 6, 1 << 19, 1 << 20, 1 << 15
    MODIFIERS = USER | KERNEL | HYPERVISOR | HOST | GUEST | 3 * PRECISE
    Attribute = collections.namedtuple("Attribute", "type size config period fields format flags branches")

    @pytest.fixture
    def on(self, programs):
        def record_on(machine, *words, **options):
            sanitizer = os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
            environment = {**os.environ, "LD_PRELOAD": str(programs / "fake.so"), "MACHINE": machine,
                           "ATTRIBUTES": "attributes", "ASAN_OPTIONS": sanitizer}
            return pfrecord(*words, env=environment, **options)
        need_root()
        return record_on

    def last_attribute(self):
        return self.Attribute(*struct.unpack_from("IIQQQQQ24xQ", Path("attributes").read_bytes()[-128:]))

    @pytest.mark.parametrize("event, kind, config, modifiers", [
        ("instructions", 0, 1, GUEST),
        ("cycles:upp", 0, 0, KERNEL | HYPERVISOR | GUEST | 2 * PRECISE),
        ("branch-misses:kG", 0, 5, USER | HYPERVISOR | HOST),
        ("cycles:hH", 0, 0, USER | KERNEL | GUEST),
        ("cycles:GH", 0, 0, 0),
        ("LLC-store-misses", 3, 0x10102, GUEST),
        ("r1a8:p", 4, 0x1a8, GUEST | PRECISE),
    ])
    def test_hardware_events_and_their_modifiers(self, on, event, kind, config, modifiers):
        on("", "--raw", "-e", event, "-c", 100003, "true")
        asked = self.last_attribute()
        assert (asked.type, asked.config, asked.period) == (kind, config, 100003)
        assert asked.flags & self.MODIFIERS == modifiers
        assert [item["name"] for item in items("event")] == [event]

    @pytest.mark.parametrize("words, branches", [("-b", 8), ("-j any_call,u", 16 | 1), ("-j k", 8 | 2)])
    def test_branch_filters(self, on, words, branches):
        on("", "--raw", *words.split(), "true")
        asked = self.last_attribute()
        assert asked.fields & 1 << 11 and asked.branches == branches

    def test_running_targets_can_have_branches(self, on, family):
        with started(family, 1, "waiting") as target:
            on("", "-b", "-p", target.pid, "true")
        assert is_packed()
        command("perf", "report", "--stdio")

    @pytest.mark.parametrize("machine, event", [("", "cycles"), ("bare", "cpu-clock")])
    def test_the_default_event(self, on, machine, event):
        assert ("the event is cpu-clock" in on(machine, "--raw", "true").stderr) == (machine == "bare")
        assert [item["name"] for item in items("event")] == [event]

    def test_an_absent_event_is_an_error(self, on):
        assert "has no event cycles" in on("bare", "-e", "cycles", "true", status=1).stderr

    def test_only_the_best_precision_may_be_lowered(self, on):
        assert "fewer p" in on("imprecise", "-e", "cycles:pp", "true", status=1).stderr
        on("imprecise", "--raw", "-e", "cycles:P", "true")
        assert self.last_attribute().flags & 3 * self.PRECISE == self.PRECISE

    def test_an_old_kernel_still_gives_names(self, on, family):
        on("old", *EVERY_MILLISECOND, "-g", family, 20)
        assert set(known_stacks(stacks("perf.data"))) == set(CALLERS)

    def test_multiplexed_counts_are_scaled(self, on):
        assert on("crowded", "--count", "-e", "cycles", "true").stdout.split() == (
            "4000 cycles (scaled from 25% of the time)".split())
