"""A dataset in memory. Nothing here knows of HTTP or of the database.

A `Version` owns its rows, as immutable `Segment`s that it shares with the versions around it, and
its `Model`, which says how they are measured. Its search index is built from those on first use.

`Description`, `Model` and `Step` are stored, and the model is hashed. So they are not the wire's
types: an answer can gain a field without changing a stored byte or a fingerprint.
"""
