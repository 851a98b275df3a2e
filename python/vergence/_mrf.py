from typing import Any, Generic, Literal, overload

from vergence import _native
from vergence._arrays import Array, ArrayT, NumpyArray, outline


class MrfResult(Generic[ArrayT]):
    """What `solve_mrf` gives.

    On a GPU, the first read of `labels` or `beliefs`, and each read of `energy`, waits for the work, and
    raises ValueError if the costs or weights held a value that is not accepted.

    >>> import numpy as np, vergence as vg
    >>> ones = np.ones((2, 3), np.float32)
    >>> vg.solve_mrf(np.ones((2, 3, 4), np.float32), ones, ones)
    MrfResult(labels=<numpy int32 (2, 3) on cpu>, beliefs=<numpy float32 (2, 3, 4) on cpu>, energy=6)
    """

    __slots__ = ("_checked", "_energy", "queued_beliefs", "queued_labels")

    queued_labels: ArrayT
    """`labels` without the wait and the check, for further work on the stream or in a CUDA graph."""
    queued_beliefs: ArrayT
    """`beliefs` without the wait and the check."""

    def __init__(self, labels: ArrayT, beliefs: ArrayT, energy: "float | _native.QueuedEnergy") -> None:
        self.queued_labels = labels
        self.queued_beliefs = beliefs
        self._energy = energy
        self._checked = type(energy) is float

    @property
    def labels(self) -> ArrayT:
        """(H, W) of int32: the first label of least belief."""
        if not self._checked:
            self._read_energy()
        return self.queued_labels

    @property
    def beliefs(self) -> ArrayT:
        """(H, W, labels) of float32: a label's cost plus its messages, less the pixel's least such sum."""
        if not self._checked:
            self._read_energy()
        return self.queued_beliefs

    @property
    def energy(self) -> float:
        """The costs of the labels and of all edges."""
        return self._read_energy()

    def _read_energy(self) -> float:
        """Nothing is cached, because the replay of a graph rewrites a result."""
        if not isinstance(self._energy, _native.QueuedEnergy):
            return self._energy
        energy = self._energy.read()
        self._checked = True
        return energy

    def __reduce__(self) -> tuple[Any, ...]:
        return MrfResult, (self.labels, self.beliefs, self.energy)

    def __repr__(self) -> str:
        energy = f"{self._energy:.10g}" if isinstance(self._energy, float) else "<on the GPU>"
        labels, beliefs = outline(self.queued_labels), outline(self.queued_beliefs)
        return f"MrfResult(labels={labels}, beliefs={beliefs}, energy={energy})"


@overload
def solve_mrf(
    costs: NumpyArray,
    right: Array,
    down: Array,
    smoothness: Literal["potts", "linear", "quadratic"] = ...,
    truncate: float = ...,
    iterations: int = ...,
    *,
    schedule: Literal["tree_reweighted", "multiscale"] = ...,
    loops: int = ...,
    depth: int = ...,
    device: object = ...,
) -> MrfResult[NumpyArray]: ...
@overload
def solve_mrf(
    costs: ArrayT,
    right: Array,
    down: Array,
    smoothness: Literal["potts", "linear", "quadratic"] = ...,
    truncate: float = ...,
    iterations: int = ...,
    *,
    schedule: Literal["tree_reweighted", "multiscale"] = ...,
    loops: int = ...,
    depth: int = ...,
    device: object = ...,
) -> MrfResult[ArrayT]: ...
def solve_mrf(
    costs: Array,
    right: Array,
    down: Array,
    smoothness: Literal["potts", "linear", "quadratic"] = "linear",
    truncate: float = 2,
    iterations: int = 200,
    *,
    schedule: Literal["tree_reweighted", "multiscale"] = "tree_reweighted",
    loops: int = 5,
    depth: int = 4,
    device: object = None,
) -> MrfResult[Any]:
    """Labels a 4-connected grid so that the costs of its pixels and edges have a low sum.

    Args:
        costs: float32 of shape (H, W, labels), with 2 to 1,024 labels. +inf forbids a label.
        right, down: float32 of shape (H, W): the weight of each pixel's edge to the right and below.
        smoothness: What an edge costs, in units of its weight, between different labels a and b: 1,
            min(|a - b|, truncate), or min((a - b)**2, truncate).
        truncate: 0 or more. It may be fractional or infinite.
        iterations: For "tree_reweighted": how often the rows and then the columns are swept.
        schedule: "tree_reweighted" ends near the optimum. "multiscale" is quick and rough.
        loops: For "multiscale": how often each pixel sends its messages on each level.
        depth: For "multiscale": how often the grid is halved.
        device: "cuda" or "cuda:N" works on host arrays there. By default the work runs where the arrays are.

    The middle pixel prefers label 1, but not by enough to leave its neighbours:

    >>> import numpy as np, vergence as vg
    >>> costs = np.float32([[[0, 9], [1, 0], [0, 9]]])
    >>> weights = np.ones((1, 3), np.float32)
    >>> result = vg.solve_mrf(costs, weights, weights, smoothness="potts")
    >>> result.labels.tolist(), result.energy
    ([[0, 0, 0]], 1.0)
    """
    return MrfResult(
        *_native.solve_mrf(
            costs, right, down, smoothness, truncate, iterations, schedule, loops, depth, device
        )
    )
