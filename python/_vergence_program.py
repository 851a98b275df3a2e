"""The `vergence` command, which hands its process over to the native program.

The program stays beside its libraries, and where those lie relative to the scripts folder depends on the
installer. This module is outside the package so that starting it does not import NumPy.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    folder = __file__.rpartition("/")[0]  # Importing pathlib takes as long as starting the program.
    os.execv(f"{folder}/vergence/bin/vergence", ["vergence", *sys.argv[1:]])
