"""Long work: `submit.py` queues it, a `worker.py` takes it, and `execute.py` runs its `kinds/`."""
