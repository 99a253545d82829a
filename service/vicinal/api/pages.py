"""The pages that need no key."""

from litestar.types import ControllerRouterHandler

HANDLERS: list[ControllerRouterHandler] = []
