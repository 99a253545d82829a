"""The wire contract as pydantic models, shared by the server, the client and stored results."""
