"""Assignments for nbgrader: a chapter's exercises, or tracing tasks that differ by student."""

from amdgpu_ra.course.assignments.marking import feedback, grade, student_id
from amdgpu_ra.course.assignments.tracing import solve, task

__all__ = ["feedback", "grade", "solve", "student_id", "task"]
