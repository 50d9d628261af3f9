# SPDX-License-Identifier: MIT
"""Bad input is read up to the damage, or refused with a reason."""

from . import perfdata as p
from .harness import (DAMAGED, PMUSAMP, WORK, Result, document, equal, report, rows, run, saved,
                      says, weights)
from .reading import APP, ours

ONE = p.sample([0, 1])
GOOD = APP + ONE * 10
END = p.data_offset() + len(GOOD)


def stops(profile: bytes, offset: int, samples: int, why: str) -> None:
    found = document(profile, status=DAMAGED)
    equal((found["damage"]["offset"], found["events"][0]["samples"]), (offset, samples), why)
    says(report(profile, status=DAMAGED).stderr, f"offset {offset}: ", why)


def test_a_cut_file_gives_each_whole_record() -> None:
    whole = p.file(GOOD)
    for size in range(len(whole) - 2 * len(ONE), len(whole), 7):
        lost = -((size - len(whole)) // len(ONE))
        stops(whole[:size], END - lost * len(ONE), 10 - lost, "cut short")
    for size in range(8, p.data_offset(), 8):
        says(report(whole[:size], status=DAMAGED).stderr, "offset")


def test_malformed_records_end_the_reading() -> None:
    for bad, why in ((bytes(8), "shorter than its own header"),
                     (p.pack("IHH", 9, 2, 60000), "past the end of its section"),
                     (p.record(9, bytes(16)), "too short"),
                     (p.raw_sample(0, p.words(2**61)), "too short"),
                     (p.record(10, b"x" * 96), "too short"),
                     (p.record(3, b"x" * 16), "too short"),
                     (p.record(7, bytes(8)), "too short"),
                     (p.note(7, p.pack("3Q4I24x", 0, 0, 0, 0, 2**32 - 1, 32, 0)), "too short"),
                     (p.record(71, p.words(2**63)), "cut short"),
                     (p.record(81, b"not zstd"), "corrupt"),
                     (p.record(83, p.words(2**40)), "too short for its data")):
        stops(p.file(GOOD + bad + ONE), END, 10, why)


def test_a_compressed_stream_can_be_cut_too() -> None:
    data = APP + p.compressed(ONE * 10 + ONE[:20])
    stops(p.file(data), p.data_offset() + len(data), 10, "ends inside a record")


def test_unfinished_recordings_are_read_whole() -> None:
    stops(p.file(GOOD, size=0), END, 10, "unfinished")
    killed = p.file(ours(ONE * 10, last=p.times_note(ending=0)))
    stops(killed, len(killed), 10, "unfinished")
    equal(weights(rows(killed, status=DAMAGED)), {"work": 10})


def test_every_output_has_the_status_and_the_samples() -> None:
    for output in ("text", "json", "folded", "flamegraph", "dot", "callgrind"):
        says(report(p.file(GOOD + bytes(8)), "--as", output, status=DAMAGED).stdout, "work")


def test_claimed_sizes_allocate_nothing() -> None:
    whole = p.file(GOOD)
    # Each word of the header, and the size of the list of IDs.
    for at in (*range(8, p.HEADER_BYTES, 8), p.data_offset() - 8):
        for claim in (2**31, 2**40, 2**63, 2**64 - 1):
            path = saved(whole[:at] + p.words(claim) + whole[at + 8:])
            result = run("prlimit", f"--data={64 << 20}", PMUSAMP, "report", "-i", path,
                         status=None)
            assert result.returncode in (0, 1, DAMAGED), (at, claim, result)
            assert b"memory" not in result.stderr, (at, claim, result)


def test_forks_cannot_multiply_mappings_without_end() -> None:
    maps = b"".join(p.mmap(b"[other]", start=n << 32) for n in range(1, 2000))

    def within(megabytes: int, data: bytes, status: int) -> Result:
        return run("prlimit", f"--data={megabytes << 20}", PMUSAMP, "report", "-i",
                   saved(p.file(GOOD + maps + data)), status=status)

    # Children that come and go are forgotten, however many mappings they had in all.
    brief = b"".join(p.task(n * 10**9, n, n) + p.task(n * 10**9, n, n, exits=True)
                     for n in range(1000, 5000))
    says(within(64, brief, 0).stdout, " work ")
    lasting = b"".join(p.task(20, n, n) for n in range(1000, 11000))
    says(within(768, lasting, 1).stderr, "more than 4194304 mappings")


def test_periods_cannot_wrap_a_total() -> None:
    profile = p.file(GOOD + p.sample([0], 2**64 - 5))
    equal(weights(rows(profile)), {"work": 10})
    says(report(profile).stdout, "Ignored:   1 ")


def test_other_files_are_refused_with_a_cure() -> None:
    for profile, why in ((b"", "is empty"), (b"\x7fELF" + bytes(200), "is not a profile"),
                         (b"2ELIFREP" + bytes(200), "other byte order"),
                         (p.file(p.note(1, b"", version=2)), "use a newer pmusamp"),
                         (p.pipe(b"", [p.attr()] * 4097), "more than 4096 events")):
        says(report(profile, status=1).stderr, why)
    says(report(WORK, status=1).stderr, "is a directory")
    says(report(WORK / "absent", status=1).stderr, "absent: No such file")


def test_mistakes_in_the_arguments_are_named() -> None:
    for words, why in ((["--sort", "function,colour"], '"colour" is not a key'),
                       (["--sort", ""], '"" is not a key'), (["--as", "pdf"], "flamegraph"),
                       (["--percent-limit", "nan"], "0 to 100"), (["stray"], "with -i"),
                       (["--as", "dot", "--sort", "cpu"], "text and json")):
        says(report(p.file(GOOD), *words, status=2).stderr, why)
