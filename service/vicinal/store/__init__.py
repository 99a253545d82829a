"""All SQL, with one code path for SQLite and PostgreSQL. The database holds everything.

A version is a row and one blob. The blob is either a checkpoint, with every row of the dataset,
or the change from the version before. Blobs are immutable and cut into checksummed segments.

Functions here take a connection and never commit, as their caller owns the transaction. Only
`staging.py` has transactions of its own, so that none of its writes holds a lock for long.
"""
