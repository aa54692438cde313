"""The errors that this package raises on purpose. Each says where, what, and what to do next."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from amdgpu_ra.result import Result


class Error(Exception):
    """The base of every error that is about the input and not a fault in this package."""


class MirError(Error):
    """The text is not MIR that can be read."""

    def __init__(self, source: str, line: int, cause: str) -> None:
        super().__init__(f"{source}:{line}: {cause}")
        self.source, self.line, self.cause = source, line, cause


class TargetError(Error):
    """The GPU is unknown, or cannot do what was asked."""


class BudgetError(Error):
    """LLVM has no way to express the register budget that was asked for."""


class AllocationError(Error):
    """Allocation did not end well."""

    partial: Result | None = None
    """The allocation as far as it got, if it began. `ra.step` can show it."""


class OutOfRegistersError(AllocationError):
    """No allocation fits the budget."""


class WrongAllocationError(AllocationError):
    """The checker found that the allocated code does not read the values that it should."""


class ToolError(Error):
    """An LLVM tool is missing, failed or ran too long."""


class UnlinkedWarning(UserWarning):
    """A kernel calls functions that a real build would have linked and inlined."""
