"""What load balancers and monitors ask."""

from prometheus_client import generate_latest

from vicinal.accounts import permissions
from vicinal.api.plumbing.call import Call
from vicinal.api.plumbing.replies import Reply
from vicinal.api.plumbing.route import route
from vicinal.errors import Forbidden, Unavailable
from vicinal.schemas.base import Health


@route("GET", "/healthz", Health, public=True)
async def check_alive(call: Call) -> Health:
    """Check that the process answers."""
    return Health(status="ok")


@route("GET", "/readyz", Health, public=True, errors=(Unavailable,))
async def check_ready(call: Call) -> Health:
    """Check that the process can serve: its kernels are compiled, and its database answers."""
    await call.shared.keys.find(permissions.lookup(key_hash=""))
    return Health(status="ok")


@route("GET", "/metrics", ("text/plain",), errors=(Forbidden,))
def get_metrics(call: Call) -> Reply:
    """Get this process's Prometheus metrics, as an admin."""
    permissions.require_admin(call.caller)
    text = generate_latest(call.shared.metrics.registry)
    return Reply(text, "text/plain")
