"""Threads, names and address spaces over time, and how a callchain becomes a stack."""
import random

import pytest

from builder import CONTEXT_KERNEL, CONTEXT_USER, DEFAULT, KERNEL, Event, R, Read, Recording, S
from harness import TESTDATA, database, parse_script, run

PAGE = 0x1000
ORDERS = TESTDATA / "bin/orders"


@pytest.fixture
def script(tmp_path):
    def samples(recording, *options):
        return parse_script(run("pfdump", "--format=script", *options, recording.write(tmp_path / "perf.data")).stdout)
    return samples


def places(samples):
    return [[(dso, offset) for offset, _, _, dso in frames] for _, frames in samples]


def names(samples):
    return [[frame[1] for frame in frames] for _, frames in samples]


def comms(samples):
    return [head.split()[0] for head, _ in samples]


@pytest.mark.parametrize("seed", range(8))
def test_address_spaces_agree_with_a_map_of_pages(script, seed):
    """The model gives each process a plain dictionary from page to file and offset."""
    chance, recording, expected = random.Random(seed), Recording(), []
    pages = {100: {}}
    for step in range(600):
        pid, action = chance.choice(list(pages)), chance.random()
        if action < 0.3:
            first, count, offset = chance.randrange(1, 40), chance.randrange(1, 12), chance.randrange(50) * PAGE
            path = f"/gone/lib{chance.randrange(6)}.so"
            recording.mmap(path, first * PAGE, count * PAGE, offset, pid=pid)
            pages[pid].update({first + i: (path, offset + i * PAGE) for i in range(count)})
        elif action < 0.38:
            child = chance.choice([other for other in range(100, 106) if other != pid])
            recording.fork(child, parent_pid=pid)
            recording.fork(child, child + 1000, parent_pid=child)
            pages[child] = dict(pages[pid])
        elif action < 0.41:
            recording.comm(f"exec{step}", pid=pid, is_exec=True)
            pages[pid] = {}
        else:
            stack = [chance.randrange(1, 52) * PAGE + 8 for _ in range(chance.randrange(1, 5))]
            recording.sample(stack=stack, pid=pid, tid=chance.choice([pid, pid + 1000]))
            found = [pages[pid].get(address // PAGE, ("[unknown]", address - 8)) for address in stack]
            expected.append([(path, offset + 8) for path, offset in found])
    assert places(script(recording)) == expected


def test_a_sample_has_the_name_of_its_time_even_after_exit(script):
    recording = Recording()
    recording.sample(stack=[1])
    recording.comm("first")
    recording.fork(100, 101)
    recording.comm("second")
    recording.sample(stack=[1])
    recording.sample(stack=[1], tid=101)
    recording.exit(100, 101)
    recording.sample(stack=[1], tid=101)
    recording.sample(stack=[1], pid=0, tid=0)
    assert comms(script(recording)) == [":100", "second", "first", "first", "swapper"]


def test_a_reused_pid_inherits_nothing_from_its_last_owner(script):
    recording = Recording()
    recording.comm("shell")
    recording.fork(200)
    recording.comm("old", pid=200)
    recording.mmap("/gone/old", PAGE, PAGE, pid=200)
    recording.exit(200)
    recording.fork(200)
    recording.sample(stack=[PAGE], pid=200)
    samples = script(recording)
    assert (comms(samples), places(samples)) == (["shell"], [[("[unknown]", PAGE)]])


def test_the_old_program_is_known_during_exec_and_not_after(script):
    recording = Recording()
    recording.mmap("/gone/old", PAGE, PAGE)
    recording.comm("new", is_exec=True)
    recording.mmap("/gone/new", 2 * PAGE, PAGE)
    recording.sample(kernel_stack=[0xffffffff81000000], stack=[PAGE + 1])
    recording.sample(stack=[2 * PAGE, PAGE + 1])
    assert [stack[-1][0] for stack in places(script(recording))] == ["/gone/old", "[unknown]"]


def test_the_cpumode_chooses_the_space_whatever_the_address(script):
    recording = Recording()
    recording.map_kernel(start=PAGE, size=PAGE)
    recording.mmap("/gone/app", PAGE, PAGE)
    recording.sample(kernel_stack=[PAGE + 1], stack=[PAGE + 1])
    recording.sample(ip=PAGE + 1, misc=5, callchain=[-2560 % 2**64, PAGE + 1])
    assert [[dso for dso, _ in stack] for stack in places(script(recording))] == [
        ["[kernel.kallsyms]", "/gone/app"], ["[unknown]"]]


def test_only_return_addresses_stand_for_the_instruction_before(script):
    recording = Recording()
    app = recording.map_elf(ORDERS)
    end = app["checksum"] + app.size("checksum")
    recording.sample(stack=[app["nap"], end])
    recording.sample(kernel_stack=[0xffffffff81000000], stack=[app["nap"]])
    assert names(script(recording, "--no-inline")) == [["nap", "checksum"], ["[unknown]", "nap"]]


def test_kernel_code_that_was_interrupted_at_its_start_keeps_its_name(script, tmp_path):
    base = 0xffffffff81000000
    symbols = ["_text", "asm_common_interrupt", "do_exit", "sys_exit", "sys_read", "_etext"]
    (tmp_path / "kallsyms").write_text("".join(f"{base + 16 * i:x} T {name}\n" for i, name in enumerate(symbols)))
    recording = Recording()
    recording.map_kernel(base)
    for callee in "asm_common_interrupt", "do_exit":
        recording.sample(kernel_stack=[base + 16 * symbols.index(callee) + 4, base + 16 * symbols.index("sys_read")])
    assert names(script(recording, "--kallsyms", tmp_path / "kallsyms")) == [
        ["asm_common_interrupt", "sys_read"], ["do_exit", "sys_exit"]]


def test_module_frames_show_their_run_time_address(script):
    recording = Recording()
    recording.mmap("/lib/modules/gone.ko", 0xffffffffc0001000, PAGE, pid=-1, misc=KERNEL)
    recording.sample(kernel_stack=[0xffffffffc0001234])
    assert places(script(recording)) == [[("/lib/modules/gone.ko", 0xffffffffc0001234)]]


def test_the_ip_counts_even_where_the_callchain_lacks_it(tmp_path):
    recording = Recording()
    app = recording.map_elf(ORDERS)
    recording.sample(ip=app["nap"], callchain=[CONTEXT_USER])
    recording.sample(ip=app["nap"], callchain=[CONTEXT_USER, app["audit"]])
    recording.sample(ip=app["nap"], misc=KERNEL, callchain=[CONTEXT_KERNEL])
    rows = database(recording.write(tmp_path / "perf.data")).execute(
        "SELECT symbol, self_samples, total_samples FROM top_functions")
    assert set(rows) == {("nap", 2, 2), ("audit", 0, 1), (None, 1, 1)}


def test_last_branch_records_give_the_user_callers(script):
    call_stack = 1 << 11
    recording = Recording(Event(sample_type=DEFAULT | S.BRANCH_STACK, branch_sample_type=call_stack | 1))
    app = recording.map_elf(ORDERS)
    calls = [(app["audit"] + 4, app["nap"]), (app["main"] + 4, app["audit"])]
    recording.sample(stack=[app["nap"] + 4, 0xbad], branch_stack=calls)
    recording.sample(stack=[app["nap"] + 4, 0xf00d])
    samples = script(recording, "--no-inline")
    assert names(samples) == [["nap", "audit", "main"], ["nap", "[unknown]"]]
    assert places(samples)[1][1] == ("[unknown]", 0xf00d)


def test_group_counters_become_differences_for_each_id(script):
    group = {"sample_type": DEFAULT | S.READ | S.IDENTIFIER, "read_format": Read.GROUP | Read.ID}
    recording = Recording(Event("leader", ids=[1, 2], **group), Event("member", config=2, ids=[3, 4], **group))
    for cpu, totals in [(0, (10, 5)), (1, (7, 0)), (0, (30, 6))]:
        recording.sample(stack=[1], id=1 + cpu, read=[(totals[0], 1 + cpu), (totals[1], 3 + cpu)])

    def lines(*options):
        return [" ".join(head.split()[-2:]) for head, _ in script(recording, *options)]
    assert lines() == ["10 leader:", "5 member:", "7 leader:", "20 leader:", "1 member:"]
    assert lines("--event=member", "--time=1.000002,") == ["1 member:"]


def test_final_loss_counts_are_not_added_to_those_they_repeat(tmp_path):
    recording = Recording()
    recording.sample(stack=[1])
    recording.lost(40)
    recording.record(R.LOST_SAMPLES, recording.words([40]), time=0)
    recording.record(R.LOST_SAMPLES, recording.words([2]))
    assert " 42 " in " " + run("pfdump", recording.write(tmp_path / "perf.data")).stderr
