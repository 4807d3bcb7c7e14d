"""Importing this makes numba load its tables of types, as it would at a process's first kernel."""

from numba.core.registry import cpu_target

cpu_target.target_context.refresh()
