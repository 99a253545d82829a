"""The HTTP interface: a file of short handlers for each resource, and the plumbing they share."""
