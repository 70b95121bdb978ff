"""A recording of programs/travel.c whose stacks and totals are known, for the tests of pfconvert."""
import re
import shutil
from collections import Counter

from builder import DEFAULT, Elf, Event, Recording, S, sched_switch
from harness import ROOT, command, need, run

# Outermost first: (samples, period) of cpu-clock.
STACKS = {
    ("app", "main", "outer", "leaf", "mix"): (3, 3000),
    ("app", "main", "outer"): (1, 500),
    ("worker", "main", "outer", "leaf", "mix"): (2, 70),
    ("worker", "main", "[gone.so]"): (1, 9),
}


class Travel:
    def __init__(self, folder):
        need("gcc", "objdump", "llvm-symbolizer")
        self.program = folder / "travel"
        command("gcc", "-O1", "-g", "-fno-omit-frame-pointer", "-Wl,--build-id", ROOT / "tests/programs/travel.c",
                "-o", self.program)
        code = command("objdump", "-d", "--no-show-raw-insn", self.program).stdout
        # Addresses in the file, found without the code under test.
        self.returns = {callee: int(re.search(rf"<{callee}>\n +(\w+):", code)[1], 16) for callee in ("outer", "leaf")}
        leaf = Elf(self.program).symbols["leaf"]
        places = range(leaf.address, leaf.address + leaf.size)
        answers = command("llvm-symbolizer", "-e", self.program, *map(hex, places)).stdout.split("\n\n")
        self.in_mix = [place for place, answer in zip(places, answers) if answer.startswith("mix")]

    def recording(self, folder=None, **options):
        """With `folder`, it maps a copy of the program there, which the test may delete."""
        recording = Recording(Event(), Event("page-faults", config=2),
                              Event(tracepoint=sched_switch(), sample_type=DEFAULT | S.RAW), **options)
        recording.comm("app")
        app = recording.map_elf(shutil.copy(self.program, folder) if folder else self.program)
        recording.mmap2("/nowhere/gone.so", 0x7000_0000, 0x1000)
        recording.fork(100, 101)
        recording.comm("worker", tid=101)
        callers = [app.base + self.returns["leaf"], app.base + self.returns["outer"]]
        for place in self.in_mix[0], self.in_mix[0], self.in_mix[-1]:
            recording.sample(stack=[app.base + place, *callers], period=1000)
        recording.sample(stack=[app["outer"], callers[1]], period=500)
        for period in 30, 40:
            recording.sample(stack=[app.base + self.in_mix[0], *callers], period=period, tid=101)
        recording.sample(stack=[0x7000_0010, callers[1]], period=9, tid=101)
        recording.sample(stack=[app["main"]], period=17, event=1)
        recording.sample(stack=[app["outer"], callers[1]], period=1, event=2,
                         raw={"prev_comm": "app", "prev_pid": 100, "prev_state": 1, "next_comm": "next", "next_pid": 7})
        recording.switch(out=True, time=2_000_000_000)
        recording.switch(out=False, time=2_005_000_000)
        return recording


def folded(path, *arguments, **options):
    lines = run("pfconvert", "--to=folded", *arguments, path, **options).stdout.split("\n")[:-1]
    weights = {tuple(stack.split(";")): int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}
    assert len(weights) == len(lines), "a stack has two lines"
    return weights


def function_totals(stacks):
    """From {stack: weight} to {function: (self, total)}."""
    own, total = Counter(), Counter()
    for stack, weight in stacks.items():
        own[stack[-1]] += weight
        total.update(dict.fromkeys(stack, weight))
    return {name: (own[name], total[name]) for name in total}


SAMPLES = {stack: samples for stack, (samples, _) in STACKS.items()}
PERIODS = {stack: period for stack, (_, period) in STACKS.items()}
