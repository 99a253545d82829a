"""From a request's vote settings and queries to labels, traces and their checks."""
