"""What happens to every request around its handler, in `endpoint.py` from top to bottom.

pydantic parses bodies and writes their schemas, because Litestar's own generation drops
discriminators and constraints. So a handler is declared once, as an `Operation`, and both its
Litestar route and its OpenAPI entry are made from that.
"""
