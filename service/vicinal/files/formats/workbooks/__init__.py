"""Spreadsheets. Each format's module measures and opens a workbook, and `sheets.py` reads it."""
