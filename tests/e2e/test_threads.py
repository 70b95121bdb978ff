"""Work that is shared between threads, on a recording long enough for every batch and page to be reused."""
import random
import re
from collections import Counter

import pytest

from builder import DEFAULT, Event, Recording, S
from harness import TESTDATA, parse_script, run

SAMPLES = 45_000
FUNCTIONS = ["nap", "audit", "main"]


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """Gives the file, and each sample's stack: a function's name, or the address of a caller in no mapping."""
    chance, recording, stacks = random.Random(2), Recording(Event(sample_type=DEFAULT | S.STACK_USER)), []
    app = recording.map_elf(TESTDATA / "bin/orders")
    for index in range(SAMPLES):
        callers = [chance.choice([*FUNCTIONS, chance.getrandbits(23) << 40]) for _ in range(chance.randrange(5))]
        stacks.append([chance.choice(FUNCTIONS), *callers])
        recording.sample(stack=[app[frame] + 4 if frame in FUNCTIONS else frame for frame in stacks[-1]],
                         stack_user=bytes(320))
        if index % 1000 == 0:
            recording.finish_round()
    return recording.write(tmp_path_factory.mktemp("long") / "perf.data"), stacks


def names_only(stack):
    return [frame if frame in FUNCTIONS else "[unknown]" for frame in stack]


@pytest.mark.parametrize("jobs", [1, 3])
def test_script_has_every_stack_with_the_addresses_of_strays(long, jobs):
    path, stacks = long
    samples = parse_script(run("pfdump", "--format=script", "--no-inline", f"--jobs={jobs}", path).stdout)
    assert [[name if name in FUNCTIONS else address for address, name, _, _ in frames]
            for _, frames in samples] == stacks


@pytest.mark.parametrize("jobs", [1, 3])
def test_dump_puts_each_stack_after_its_record(long, jobs):
    path, stacks = long
    records = run("pfdump", "--type=SAMPLE", "--no-inline", f"--jobs={jobs}", path).stdout.split(" SAMPLE ")[1:]
    assert [re.findall(r"^    ([^+ ]+)", record, re.M) for record in records] == list(map(names_only, stacks))


@pytest.mark.parametrize("jobs", [1, 3])
def test_folded_counts_every_stack(long, jobs):
    path, stacks = long
    lines = run("pfconvert", "--to=folded", "--weight=samples", "--no-inline", f"--jobs={jobs}", path).stdout
    found = {tuple(line.split()[0].split(";")[:0:-1]): int(line.split()[1]) for line in lines.splitlines()}
    assert found == Counter(tuple(names_only(stack)) for stack in stacks)


@pytest.mark.parametrize("view", ["top", "tree", "lines"])
def test_reports_are_the_same_for_any_jobs(long, view):
    one, several = (run("pfreport", view, f"--jobs={jobs}", long[0]).stdout for jobs in (1, 3))
    assert one == several and "audit" in one
