"""Something to try on a first start."""

import numpy as np

from vicinal.accounts import manage, permissions
from vicinal.schemas.accounts import NewAccount
from vicinal.schemas.datasets import NewDataset
from vicinal.schemas.queries import PageQuery
from vicinal.service import Service
from vicinal.versions import imports
from vicinal.versions.commit import Guards

NAME = "demo"
_CLASSES = ("ash", "birch", "cedar")
_ROWS_A_CLASS = 100


def create_demo(service: Service) -> str | None:
    """In a database without accounts, make one with a dataset, and return its key."""
    if manage.list_accounts(service.database, service.settings, PageQuery()).items:
        return None
    key = manage.create_account(service.database, NewAccount(name=NAME, admin=True)).key
    (found,) = permissions.resolve_all(
        service.database, [permissions.lookup(permissions.hash_key(key))]
    )
    imports.create_dataset(service, permissions.caller_of(found), _spirals(), Guards())
    return key


def _spirals() -> NewDataset:
    """Three arms that wind around each other, with some noise and a few wrong labels."""
    rng = np.random.default_rng(0)
    arms = np.repeat(np.arange(len(_CLASSES)), _ROWS_A_CLASS)
    radii = rng.uniform(0.3, 5, len(arms))
    angles = 2 * np.pi * arms / len(_CLASSES) + 0.7 * radii
    points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    rows = (points + rng.normal(0, 0.4, points.shape)).round(2).tolist()
    arms[::50] = (arms[::50] + 1) % len(_CLASSES)
    labels: list[str | int] = [_CLASSES[arm] for arm in arms]
    return NewDataset(name=NAME, columns=["x", "y"], rows=rows, labels=labels)
