# SPDX-License-Identifier: MIT
"""Every form of file gives the samples that were put in it."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import perfdata as p
from .harness import PMUSAMP, document, equal, report, rows, run, saved, says, text, weights

APP = p.program(b"main", b"work")
SAMPLES = b"".join(p.sample([0, 1], 3, time=10 + n) + p.sample([0], 1) for n in range(500))
KNOWN = {"work": 1500, "main": 500}
OLD, NEW = b"/nonexistent/old", b"/nonexistent/new"
TWO = p.names(OLD, [b"old"]) + p.names(NEW, [b"new"])


def test_files_pipes_and_compressed_records_read_alike() -> None:
    for data in (APP + SAMPLES, APP + p.compressed(SAMPLES),
                 p.compressed(APP + SAMPLES, aligned=True)):
        for profile in (p.file(data), p.pipe(data)):
            equal(weights(rows(profile)), KNOWN)
            piped = run(PMUSAMP, "report", "-i", "-", "--as", "json", feed=profile).stdout
            equal(weights(json.loads(piped)["events"][0]["tables"][0]["rows"]), KNOWN)


def test_the_default_input_is_perf_data() -> None:
    saved(p.file(APP + SAMPLES))
    says(run(PMUSAMP, "report").stdout, "1000 taken, 0 lost")


def test_anyone_can_read_the_profile_of_another_user() -> None:
    with tempfile.TemporaryDirectory() as directory:
        for path in (directory, shutil.copy(PMUSAMP, directory),
                     shutil.copy(saved(p.file(APP + SAMPLES)), directory)):
            Path(path).chmod(0o755)
        says(subprocess.check_output(["./pmusamp", "report"], cwd=directory,
                                     user=None if os.geteuid() else 65534), " work ")


def test_unknown_and_longer_records_are_passed_over() -> None:
    longer = p.record(9, p.sample([1], 7)[8:] + bytes(24), p.USER)
    hidden = p.sample([0], 1000)
    others = (p.record(63, bytes(8)) + p.record(200, b"odd") + p.record(65, bytes(64)) +
              p.note(99, bytes(8)) + p.record(71, p.words(len(hidden), 0, 0, 0, 0)) + hidden +
              p.record(66, p.pack("II", len(hidden), 0)) + hidden)
    equal(weights(rows(p.file(APP + others + longer))), {"work": 7})


def test_fields_of_any_size_are_stepped_over() -> None:
    fields = p.USUAL | p.READ | p.RAW | p.BRANCHES | p.REGISTERS | p.USER_STACK | p.WEIGHT
    rest = (p.words(5, 6) + p.words(0) + p.pack("I12x", 12) + p.words(2) + bytes(48) +
            p.words(0) + p.words(16, 1, 2, 8) + p.words(42))
    profile = p.file(APP + p.raw_sample(p.address(1), rest, 9), [p.attr(fields, read_format=1)])
    equal([(row["function"], row["latency"]) for row in rows(profile)], [("work", 42)])


def test_samples_meet_the_mappings_of_their_time() -> None:
    # Both mappings are written after the samples, one of them a round later.
    data = (TWO + p.sample([0], 1, time=20) + p.sample([0], 2, time=40) + p.mmap(OLD, 10) +
            p.ROUND + p.mmap(NEW, 30) + p.sample([0], 4, time=25) + p.ROUND +
            p.sample([0], 8, time=50))
    equal(weights(rows(p.file(data))), {"old": 5, "new": 10})


def test_a_round_larger_than_memory_is_ordered_too() -> None:
    pair = p.sample([0] * 100, 1, time=40) + p.sample([0] * 100, 2, time=20)
    data = TWO + pair * 20000 + p.mmap(NEW, 30) + p.mmap(OLD, 10)
    equal(weights(rows(p.file(data))), {"old": 40000, "new": 20000})


def test_children_inherit_mappings_and_names_until_they_exec() -> None:
    data = (TWO + p.comm(b"sh") + p.mmap(OLD) + p.task(5, 200, 200) + p.task(5, p.PID, 101) +
            p.sample([0], 1, time=6, pid=200, tid=200) + p.comm(b"cc", 7, 200, 200, execs=True) +
            p.sample([0], 2, time=10**8, pid=200, tid=200) + p.mmap(NEW, 2 * 10**8, 200) +
            p.sample([0], 4, time=10**9, pid=200, tid=200, cpu=1) +
            p.comm(b"helper", 9, tid=101) + p.sample([0], 8, tid=101, cpu=1))
    table = rows(p.file(data), "--sort", "process,thread,cpu,function")
    equal([(row["pid"], row["process"], row["tid"], row["thread"], row["cpu"], row["function"])
           for row in table],
          [(100, "sh", 101, "helper", 1, "old"), (200, "cc", 200, "cc", 1, "new"),
           (200, "cc", 200, "cc", 0, "[unknown]"), (200, "sh", 200, "sh", 0, "old")])


def test_a_process_outlives_its_threads_and_thousands_of_children() -> None:
    second = 10**9
    data = APP + p.sample([1], tid=102) + p.task(11, p.PID, 102, exits=True) * 2
    data += b"".join(p.task(n * second, n, n) + p.task(n * second, n, n, exits=True) + p.ROUND
                     for n in range(1000, 11000))
    equal(weights(rows(p.file(data + p.sample([1], time=20000 * second)))), {"work": 2})


def test_generated_code_is_named_from_its_map() -> None:
    pid = os.getpid()
    names = Path(f"/tmp/perf-{pid}.map")
    with names.open("x") as out:
        out.write(f"{p.BASE:x} {p.SPAN:x} generated\n")
    try:
        for path in (b"//anon", b"/dev/zero (deleted)", b"[heap]"):
            profile = p.file(p.mmap(path, pid=pid) + p.sample([0], 7, pid=pid, tid=pid))
            equal(weights(rows(profile)), {"generated": 7}, path)
    finally:
        names.unlink()


def test_events_are_kept_apart() -> None:
    profile = p.file(APP + p.sample([0], 3) + p.sample([1], 5, event=1) + p.sample([1], event=7),
                     [p.attr(), p.attr(config=1), p.attr(config=9)])
    equal([(event["name"], weights(event["tables"][0]["rows"]))
           for event in document(profile)["events"]],
          [("cpu-clock", {"main": 3}), ("task-clock", {"work": 5})])
    says(text(profile), "Ignored:   1 samples")
    says(report(profile, "--as", "folded").stderr, "--event chooses among cpu-clock, task-clock")
    equal(text(profile, "--as", "folded", "-e", "task-clock"), "app;work 5\n")
    says(report(profile, "-e", "task", status=1).stderr, '"task"; it has cpu-clock, task-clock')


def test_a_leader_samples_for_its_group() -> None:
    data = b"".join(p.raw_sample(p.address(function), p.words(2, first, 1, second, 2, 0))
                    for function, first, second in ((0, 10, 100), (1, 30, 100), (1, 35, 400)))
    attrs = [p.attr(p.USUAL | p.READ, config, read_format=12) for config in (0, 1)]
    equal([weights(event["tables"][0]["rows"])
           for event in document(p.file(APP + data, attrs))["events"]],
          [{"main": 10, "work": 25}, {"main": 100, "work": 300}])


def test_stacks_start_at_the_sample_and_name_the_calls() -> None:
    kernel = 0xffffffff81000000

    def folded(ip: int, mode: int, *chain: int) -> str:
        return text(p.file(APP + p.raw_sample(ip, p.words(len(chain), *chain), mode=mode)),
                    "--as", "folded")

    # An address at the start of a function is a return to the one before it.
    start = p.BASE + p.SPAN
    equal(folded(start, p.USER, p.IN_USER, start, start), "app;main;work 1\n")
    equal(folded(kernel, p.KERNEL, p.IN_KERNEL, kernel, p.IN_USER, start, start),
          "app;main;work;[kernel] 1\n")
    # The interrupt of a precise sample found the kernel running.
    equal(folded(start, p.USER, p.IN_KERNEL, kernel, kernel, p.IN_USER, start + 9, start),
          "app;main;work 1\n")


def test_code_that_the_kernel_interrupted_made_no_call() -> None:
    kernel = p.names(b"[kernel]", [b"before", b"interrupted", b"asm_sysvec_timer"])
    chain = p.words(3, p.IN_KERNEL, 2 * p.SPAN, p.SPAN)
    equal(text(p.file(APP + kernel + p.raw_sample(2 * p.SPAN, chain, mode=p.KERNEL)),
               "--as", "folded"), "app;interrupted;asm_sysvec_timer 1\n")


def test_perfs_losses_are_counted_once() -> None:
    ring = p.record(2, p.words(1, 40) + p.trailer(11))
    by_event = p.record(13, p.words(45) + p.trailer(0))
    says(text(p.file(APP + SAMPLES + ring)), "1040 taken, 40 lost")
    says(text(p.file(APP + SAMPLES + ring + by_event)), "1045 taken, 45 lost")


def ours(data: bytes, flags: int = 0, last: bytes = p.times_note()) -> bytes:
    """Names come last, as they may."""
    path = b"/nonexistent/app"
    return (p.run_note(flags) + p.counter_note() + p.comm(b"app") + p.mmap(path) + data +
            p.ROUND * 3 + p.names(path, [b"main", b"work"]) + last)


def test_our_notes_make_the_head() -> None:
    data = (p.control_note(5 * 10**8, 1) + SAMPLES + p.control_note(10**9, 2) + p.tally_note(3) +
            p.sample([1], marks=4) + p.sample([1], marks=8) * 2 + p.tally_note(20, stopped=9) +
            p.record(13, p.words(20) + p.trailer(0)) +
            p.note(5, p.pack("II", 0, 0), p.padded(b"no memory sampling: why")))
    whole = ours(data, flags=1, last=p.times_note(on=5 * 10**8, cpu=10**8))
    for result in (report(p.file(whole)), run(PMUSAMP, "report", "-i", "-", feed=p.pipe(whole))):
        says(result.stdout,
             "./app, exit status 0", "2.000 s elapsed, 0.100 s on a CPU, at least 0.400 s",
             "1 window: 0.500-1.000 s", "instructions in user mode, format pebs",
             "1000 with 50% jitter", "PEBS, batched (7 interrupts)", "1023 taken, 20 lost",
             "no memory sampling: why", "1000 of 1003 complete", "1 were deeper", "2 end early",
             " work ")


def test_an_empty_profile_says_why() -> None:
    says(text(p.file(ours(b"", 1, p.times_note(on=0, cpu=0))), status=1),
         "never switched on", "No samples. Switch sampling on")
    says(text(p.file(ours(b"", 0, p.times_note(cpu=1000))), status=1), "mostly asleep")


def test_totals_from_the_kernel_count_as_their_samples() -> None:
    totals = p.file(ours(p.sample([0], 3000, marks=299 << 8) + p.sample([1], 1000, marks=99 << 8),
                         flags=4))
    singles = p.file(ours(p.sample([0], 10) * 300 + p.sample([1], 10) * 100))
    equal(rows(totals), rows(singles))
    equal([row["cpu"] for row in rows(totals, "--sort", "cpu")], [None])
