"""The course: opens a lesson, and steps through it."""
