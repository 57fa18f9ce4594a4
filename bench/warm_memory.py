"""Makes free memory cost the same however much of it a run needs.

A virtual machine may hand large free blocks back to its host, and then pays many times over to touch them again. Small
runs would reuse the few pages still at hand, while large ones, and peers that need more memory, would pay the host.
"""

import mmap
import os
import time

# Keeping one page of each such stretch leaves the free blocks too small to be handed back.
STRETCH = 256 << 10
# The kernel slowly gathers the kept pages, which frees large blocks again.
LASTS_SECONDS = 25

_held: dict[mmap.mmap, float] = {}


def renew() -> None:
    """Touches three quarters of the free memory and frees nearly all of it again, unless that was done just now."""
    if any(time.monotonic() < until for until in _held.values()):
        return
    _held.clear()
    size = os.sysconf("SC_AVPHYS_PAGES") * mmap.PAGESIZE * 3 // 4 // STRETCH * STRETCH
    touched = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE)
    for start in range(0, size, STRETCH):
        touched.madvise(mmap.MADV_DONTNEED, start + mmap.PAGESIZE, STRETCH - mmap.PAGESIZE)
    _held[touched] = time.monotonic() + LASTS_SECONDS
