"""Writes `openapi.json` from the routes and their pydantic models, for `make openapi`."""
