"""What the chapters teach with: exercises, quizzes, puzzles and the package's own source."""

from amdgpu_ra.course.checking import check
from amdgpu_ra.course.game.game import play
from amdgpu_ra.course.puzzles import puzzle
from amdgpu_ra.course.quizzes import quiz
from amdgpu_ra.course.source import show_kernel, show_source

__all__ = ["check", "play", "puzzle", "quiz", "show_kernel", "show_source"]
