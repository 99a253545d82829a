"""Nearest-neighbor algorithms: arrays in, results out. No HTTP, SQL or settings.

Labels are codes that count from 0 in sorted label order. Long algorithms work in chunks and
report to a `Progress` callback, which cancels them by raising.
"""
