"""`numba_dpex.core.exceptions`."""


class UnmatchedNumberOfRangeDimsError(ValueError):
    """A global and a local range differ in their number of dimensions."""


class UnsupportedGroupWorkItemSizeError(ValueError):
    """A local range does not divide its global range."""


# Programs name these in `except` clauses. A kernel's faults arrive as Numba's `TypingError`.
class ExecutionQueueInferenceError(Exception): ...


class InvalidKernelSpecializationError(Exception): ...


class KernelHasReturnValueError(Exception): ...


class MissingSpecializationError(Exception): ...


class UnsupportedKernelArgumentError(Exception): ...
