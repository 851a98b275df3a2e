"""Releases the arrays that finished GPU work was reading, when no later call does it sooner."""

import atexit
import itertools
import threading

from vergence import _native

_INTERVAL_SECONDS = 0.02
_SWEEPS_BEFORE_RETIRING = 50  # A camera's loop should not pay for a new thread at each frame.
_NAME = "vergence-sweeper"

_exiting = threading.Event()


def _sweep() -> None:
    for count in itertools.count(1):
        if _exiting.wait(_INTERVAL_SECONDS):
            return
        _native.sweep()
        if count % _SWEEPS_BEFORE_RETIRING == 0 and _native.retire_sweeper():
            return


def start() -> None:
    threading.Thread(target=_sweep, name=_NAME, daemon=True).start()


@atexit.register
def _stop() -> None:
    """An interpreter that exits while the thread is freeing a tensor would abort."""
    _exiting.set()
    for thread in threading.enumerate():
        if thread.name == _NAME:
            thread.join()
