"""Pictures as self-contained SVG.

They hold no script, stylesheet or `style` attribute, so they render under the strictest content
security policy. `maps.py` draws a plane and `charts.py` draws errors, each into a `figure.py`.
"""
