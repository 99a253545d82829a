"""A dataset as plain lists, and random operations done both to it and to the service."""

import random
from dataclasses import dataclass, field
from uuid import uuid4

from tests import reference
from tests.api.caller import expect, refused
from tests.faults.support import until_answered

N_COLUMNS = 3


@dataclass
class Model:
    text_ids: bool
    versions: dict = field(default_factory=dict)  # Each a list of (id, values, label).
    tags: dict = field(default_factory=dict)
    next_id: int = 0

    @property
    def latest(self):
        return max(self.versions)

    def named(self, rows):
        """The rows with the ids that come next."""
        numbers = range(self.next_id, self.next_id + len(rows))
        self.next_id = numbers.stop
        ids = [f"row-{number}" if self.text_ids else number for number in numbers]
        return [(id_, *row) for id_, row in zip(ids, rows, strict=True)]

    def add(self, rows):
        self.versions[max(self.versions, default=0) + 1] = rows


class Player:
    """One client, with a dataset of its own in an account that others use at the same time."""

    def __init__(self, api, seed):
        self.api, self.seed, self.rng = api, seed, random.Random(seed)
        self.name = f"set-{seed}"
        self.path = f"/v1/datasets/{self.name}"
        self.create()

    def play(self, n_steps):
        weights = {
            self.change: 20,
            self.read: 6,
            self.classify: 6,
            self.tag: 2,
            self.delete_version: 4,
            self.refused_change: 1,
        }
        for step in self.rng.choices(list(weights), list(weights.values()), k=n_steps):
            step()

    def _rows(self, n_rows):
        """Few distinct values, so that ties and duplicates abound."""
        return [(self._values(), self.rng.choice("ABCDEFG")) for _ in range(n_rows)]

    def _values(self):
        return [self.rng.randint(-3, 3) for _ in range(N_COLUMNS)]

    def _body(self, rows):
        ids, values, labels = zip(*rows, strict=True)
        return {"rows": values, "labels": labels, **({"ids": ids} if self.model.text_ids else {})}

    def _write(self, path, rows, **request):
        headers = {"Idempotency-Key": uuid4().hex}
        answer = expect(
            until_answered(lambda: self.api.post(path, headers=headers, **request)), 201
        )
        self.model.add(rows)
        assert (answer["version"], answer["n_rows"]) == (self.model.latest, len(rows))
        labels = [label for *_, label in rows]
        counts = [{"label": each, "count": labels.count(each)} for each in sorted(set(labels))]
        assert answer["classes"] == counts

    def _any_version(self):
        """How to ask for a version, and its number."""
        names = {number: number for number in self.model.versions} | self.model.tags
        return self.rng.choice([(None, self.model.latest), self.rng.choice(list(names.items()))])

    def create(self):
        self.model = Model(text_ids=self.seed % 2 == 1)
        rows = self.model.named(self._rows(self.rng.choice([5, 300])))
        self._write("/v1/datasets", rows, json={"name": self.name, **self._body(rows)})

    def recreate(self):
        expect(self.api.delete(self.path), 204)
        self.create()

    def replace(self):
        rows = self.model.named(self._rows(20))
        lines = [",".join(map(str, [id_, *values, label])) for id_, values, label in rows]
        options = {"name": self.name, "mode": "replace", "id": "id", "label": "label"}
        self._write(
            "/v1/imports", rows, params=options, content="\n".join(["id,a,b,c,label", *lines])
        )

    def change(self):
        rows, rng = self.model.versions[self.model.latest], self.rng
        ids = [id_ for id_, *_ in rows]
        delete = rng.sample(ids, min(rng.choice([0, 0, 1, 6]), len(ids) - 1))
        chosen = rng.sample(ids, min(rng.choice([0, 0, 3]), len(ids)))
        relabel = {id_: rng.choice("ABCXYZ") for id_ in chosen}
        added = self.model.named(self._rows(rng.choice([0, 1, 8] if delete or relabel else [1, 8])))
        body = {"delete": delete, "relabel": [{"id": i, "label": to} for i, to in relabel.items()]}
        if added:
            body["append"] = self._body(added)
        kept = [(i, values, relabel.get(i, label)) for i, values, label in rows if i not in delete]
        self._write(f"{self.path}/changes", kept + added, json=body)

    def refused_change(self):
        first = self.model.versions[self.model.latest][0][0]
        body = {"delete": [first, "absent" if self.model.text_ids else -1]}
        refused(self.api.post(f"{self.path}/changes", json=body), 422, "No row")

    def tag(self):
        tag, number = self.rng.choice(["red", "blue"]), self._any_version()[1]
        expect(self.api.put(f"{self.path}/tags/{tag}", json={"version": number}), 200)
        self.model.tags[tag] = number

    def delete_version(self):
        number, model = self.rng.randint(1, self.model.latest), self.model
        response = self.api.delete(f"{self.path}/versions/{number}")
        if number == model.latest or number in model.tags.values():
            refused(response, 409)
        else:
            expect(response, 204 if model.versions.pop(number, None) else 404)

    def read(self, version=None):
        name, number = (version, version) if version else self._any_version()
        found = self.api.rows(self.name, **({"version": name} if name else {}))
        rows = [(row["id"], row["values"], row["label"]) for row in found]
        assert rows == self.model.versions[number]

    def classify(self):
        name, number = self._any_version()
        ids, values, labels = zip(*self.model.versions[number], strict=True)
        queries, k = [self._values() for _ in range(3)], self.rng.randint(1, min(7, len(ids)))
        answer = self.api.classify(
            self.name, queries, name, k=k, tie_break="nearest", include=["neighbors"]
        )
        indices, distances = reference.nearest(values, queries, k)
        assert answer["version"] == number
        assert answer["labels"] == reference.classify(values, labels, queries, k)
        assert answer["neighbors"] == {
            "index": indices.tolist(),
            "id": [[ids[index] for index in line] for line in indices],
            "distance": distances.tolist(),
        }

    def check_history(self):
        listed = self.api.items(f"{self.path}/versions")
        assert [each["version"] for each in listed] == list(self.model.versions)
        assert {tag: each["version"] for each in listed for tag in each["tags"]} == self.model.tags
        # Out of order, so that versions are built from checkpoints and from cached ancestors.
        for number in self.rng.sample(list(self.model.versions), len(listed)):
            self.read(number)
