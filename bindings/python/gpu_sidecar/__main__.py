"""Runs the sidecar program that comes with this package."""

import os
import signal
import sys

from ._native import FOLDER


def main() -> None:
    os.environ.setdefault("SIDECAR_PYTHON", sys.executable)
    if sys.platform == "win32":
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)  # the program handles Ctrl-C
        sys.exit(subprocess.call([os.path.join(FOLDER, "sidecar.exe"), *sys.argv[1:]]))
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(FOLDER, "sidecar"), ["sidecar", *sys.argv[1:]])


if __name__ == "__main__":
    main()
