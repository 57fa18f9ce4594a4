"""Makes free memory cost the same however much of it a run needs.

A virtual machine may hand large free blocks back to its host, and then pays many times over to touch them again. Small
runs would reuse the few pages still at hand, while large ones, and peers that need more memory, would pay the host.
"""

import mmap
import os
from functools import cache

# Keeping one page of each such stretch leaves the free blocks too small to be handed back.
STRETCH = 256 << 10


@cache
def hold() -> mmap.mmap:
    """Touches three quarters of the free memory, and frees nearly all of it again. It lasts until the process ends."""
    size = os.sysconf("SC_AVPHYS_PAGES") * mmap.PAGESIZE * 3 // 4 // STRETCH * STRETCH
    touched = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE)
    for start in range(0, size, STRETCH):
        touched.madvise(mmap.MADV_DONTNEED, start + mmap.PAGESIZE, STRETCH - mmap.PAGESIZE)
    return touched
