"""The `laketune` script, and `python -m laketune`."""

import os
import signal
import subprocess
import sys

from laketune._process import BINARY


def main() -> None:
    command = [str(BINARY), *sys.argv[1:]]
    if sys.platform == "win32":  # It has no exec. The console gives Ctrl-C to the binary too.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the binary would inherit that.
    os.execv(BINARY, command)


if __name__ == "__main__":
    main()
