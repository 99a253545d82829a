"""The Voronoi cells of the rows.

In a plane, cells are drawn. `plane.py` cuts the space along two columns, where every other column
adds a constant to a row's distance, so the cells are those of a power diagram. `triangulation.py`
builds its dual with exact arithmetic, which is why grids, lines and circles of rows need no
special case. `diagram.py` turns that into polygons, which `polygons.py` clips and merges.

In more columns, a cell is only asked whether it touches another class (`contact.py`).
"""
