"""Runs a command, then prints its seconds and peak resident bytes as a last line of JSON.

A child's peak counts what its parent held when it forked, so this parent is a process of its own that imports little.
"""

import os
import sys
import time

started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\n[{time.perf_counter() - started}, {usage.ru_maxrss * (1 if sys.platform == 'darwin' else 1024)}]")
sys.exit(os.waitstatus_to_exitcode(status))
