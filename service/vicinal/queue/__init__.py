"""All use of DBOS: a durable queue of job ids, shared fairly between accounts.

A workflow's id is its job's id and it has one step, which may run more than once. What a job is,
and whether it has ended, is not kept here.
"""

from vicinal.queue.client import Queue, migrate
from vicinal.queue.runner import Runner

__all__ = ["Queue", "Runner", "migrate"]
