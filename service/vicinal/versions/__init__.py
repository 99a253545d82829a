"""Reading and writing a dataset's versions.

A write is worked out by `imports.py` or `changes.py`, becomes a `Plan` in `plan.py` without any
lock, and lands in `commit.py`. `load.py` brings a stored version back.
"""
