"""All use of DBOS: durable queues of the ids of jobs and of their steps, fair between accounts.

A workflow has the id of its job or step, and may run more than once. What that is, and whether it
has ended, is not kept here.
"""

from vicinal.queue.client import Queue, migrate
from vicinal.queue.runner import Runner

__all__ = ["Queue", "Runner", "migrate"]
