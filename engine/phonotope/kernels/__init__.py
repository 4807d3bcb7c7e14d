"""Compiled numerical code. Its modules load numba, so the window never imports them."""
