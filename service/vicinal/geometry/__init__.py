"""A version's Voronoi cells and decisions in a plane, as JSON and as pictures."""
