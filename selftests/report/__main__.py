# SPDX-License-Identifier: MIT
"""python3 -m report [WORD]...: runs the tests whose names contain a word, and prints KTAP."""

import sys
import traceback

from . import browser, damage, exports, reading, versus_perf, views


def main() -> int:
    tests = [(name.removeprefix("test_").replace("_", " "), test)
             for module in (reading, damage, views, exports, browser, versus_perf)
             for name, test in vars(module).items() if name.startswith("test_")
             if any(word in f"{module.__name__}.{name}" for word in sys.argv[1:] or [""])]
    status = 0
    print(f"KTAP version 1\n1..{len(tests)}")
    for number, (name, test) in enumerate(tests, 1):
        try:
            test()
            print(f"ok {number} {name}", flush=True)
        except Exception:
            for line in traceback.format_exc().splitlines():
                print("#", line[:2000])
            print(f"not ok {number} {name}", flush=True)
            status = 1
    return status


sys.exit(main())
