"""The bodies of jobs, a module for each kind. `base.py` says what one must provide."""
