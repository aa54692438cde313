"""What the chapters use to teach: checked exercises, quizzes and the package's own source."""

from amdgpu_ra.course.checking import check
from amdgpu_ra.course.quizzes import quiz
from amdgpu_ra.course.source import show_kernel, show_source

__all__ = ["check", "quiz", "show_kernel", "show_source"]
