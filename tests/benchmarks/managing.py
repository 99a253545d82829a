"""The calls that look after accounts and datasets, among few of each and among many."""

from functools import partial

from tests.benchmarks.bench import heading, running_bench
from tests.benchmarks.interfaces import METADATA, orders
from tests.benchmarks.tour import WAYS, Tour


class ManagingTour(Tour):
    def crowd(self, n_each, n_rows):
        """So many accounts, keys, datasets, versions, tags and grants."""
        client, table = self.client, orders(n_rows)
        client.upload("bench", table, metadata=METADATA)
        self.keys, self.members = [], [f"member-{number}" for number in range(n_each)]
        for number, name in enumerate(self.members):
            client.create_account(name)
            client.grant("bench", name)
            client.tag("bench", name)
            client.change("bench", delete=[number])
            self.bench.api.create(name, [[0], [1]], ["a", "b"])
            self.keys.append((client.create_key(name).id, name))

    def send(self, method, path, **body):
        self.bench.api.request(method, f"/v1/{path}", json=body or None).raise_for_status()

    def run(self, *arguments):
        self.cli(*arguments)()

    def press(self, *buttons, **fields):
        for label, text in fields.items():
            self.visitor.page.get_by_role("textbox", name=label, exact=True).fill(text)
        for name in buttons:
            self.visitor.button(name).click()
        self.visitor.settle()

    def each(self, feature, subjects, as_json, with_client, command, place=None, on_page=None):
        """Every run gets the next subject."""

        def of_next(work):
            return work and (lambda: work(next(subjects)))

        by_command = partial(self.run, *command) if isinstance(command, tuple) else command
        works = map(of_next, (as_json, None, with_client, by_command, on_page))
        self.time(feature, *works, place=place)

    def listings(self):
        client, own = self.client, "datasets/bench"
        versions, tags, grants, model = (
            partial(method, "bench")
            for method in (client.versions, client.tags, client.grants, client.model)
        )
        for feature, path, with_client, command, place in [
            ("usage", "usage", client.usage, "usage", None),
            ("accounts", "accounts", client.accounts, "admin list", "account"),
            ("keys", "keys", client.keys, "keys list", "account"),
            ("datasets", "datasets", client.datasets, "datasets", ""),
            ("versions", f"{own}/versions", versions, "versions bench", f"{own}/history"),
            ("tags", f"{own}/versions", tags, "tags list bench", f"{own}/history"),
            ("grants", f"{own}/grants", grants, "grants list bench", f"{own}/manage"),
            ("model", f"{own}/model", model, "model show bench", None),
        ]:
            on_page = None if place is None else partial(self.go, place)
            self.time(
                feature, self.get(path), None, with_client, self.cli(*command.split()), on_page
            )

    def sharing(self):
        client, send, press, run = self.client, self.send, self.press, self.run
        manage, history = "datasets/bench/manage", "datasets/bench/history"
        self.each(
            "grant",
            iter(self.members),
            lambda name: send("PUT", f"datasets/bench/grants/{name}", role="writer"),
            lambda name: client.grant("bench", name, "writer"),
            lambda name: run("grants", "set", "bench", name, "writer"),
            manage,
            lambda name: press("Share", Account=name),
        )
        self.each(
            "revoke a grant",
            iter(self.members),
            lambda name: send("DELETE", f"datasets/bench/grants/{name}"),
            partial(client.revoke_grant, "bench"),
            ("grants", "revoke", "bench"),
            manage,
            lambda name: press(f"Stop sharing with {name}"),
        )
        self.each(
            "tag",
            self.names,
            lambda tag: send("PUT", f"datasets/bench/tags/{tag}", version=1),
            partial(client.tag, "bench"),
            ("tags", "set", "bench"),
            history,
            lambda tag: press("Set tag", Tag=tag),
        )
        self.each(
            "delete a tag",
            reversed(self.members),
            lambda tag: send("DELETE", f"datasets/bench/tags/{tag}"),
            partial(client.delete_tag, "bench"),
            ("tags", "delete", "bench"),
            history,
            lambda tag: press(f"Delete the tag {tag}"),
        )

    def datasets(self):
        client, send, press, run = self.client, self.send, self.press, self.run
        untagged, history = range(len(self.members), 0, -1), "datasets/bench/history"
        self.each(
            "delete a version",
            iter(untagged),
            lambda number: send("DELETE", f"datasets/bench/versions/{number}"),
            partial(client.delete_version, "bench"),
            ("delete", "bench", "-y", "--version"),
            history,
            lambda number: press(f"Delete version {number}", "Delete"),
        )
        self.each(
            "revert",
            iter(untagged[10:]),
            lambda number: send("POST", "datasets/bench/changes", restore=number),
            lambda number: client.change("bench", restore=number),
            ("revert", "bench"),
            history,
            lambda number: press(f"Restore version {number}"),
        )
        self.each(
            "set the model",
            iter(range(3, 99, 2)),
            lambda k: send("POST", "datasets/bench/changes", model={"defaults": {"k": k}}),
            lambda k: client.change("bench", model={"defaults": {"k": k}}),
            ("model", "set", "bench", "-k"),
        )
        self.each(
            "describe",
            self.names,
            lambda text: send("PATCH", "datasets/bench", description=text),
            partial(client.describe, "bench"),
            ("describe", "bench"),
            "datasets/bench/manage",
            lambda text: press("Save", Description=text),
        )
        self.each(
            "rename",
            reversed(self.members),
            lambda name: send("PATCH", f"datasets/{name}", name=f"{name}-new"),
            lambda name: client.rename(name, f"{name}-new"),
            lambda name: run("rename", name, f"{name}-new"),
        )
        self.each(
            "delete a dataset",
            iter(self.members),
            lambda name: send("DELETE", f"datasets/{name}"),
            client.delete,
            ("delete", "-y"),
        )

    def accounts(self):
        client, send, press, run = self.client, self.send, self.press, self.run
        self.each(
            "make a key",
            self.names,
            lambda name: send("POST", "keys", name=name),
            client.create_key,
            ("keys", "create"),
            "account",
            lambda _: press("Make a key"),
        )
        self.each(
            "revoke a key",
            iter(self.keys),
            lambda key: send("DELETE", f"keys/{key[0]}"),
            lambda key: client.revoke_key(key[0]),
            lambda key: run("keys", "revoke", key[0]),
            "account",
            lambda key: press(f"Revoke {key[1]}", "Revoke"),
        )
        self.each(
            "make an account",
            self.names,
            lambda name: send("POST", "accounts", name=name),
            client.create_account,
            ("admin", "create"),
            "account",
            lambda name: press("Create", **{"New account": name}),
        )
        self.each(
            "disable an account",
            iter(self.members),
            lambda name: send("PATCH", f"accounts/{name}", disabled=True),
            partial(client.update_account, disabled=True),
            ("admin", "disable"),
            "account",
            lambda name: press(f"Disable: {name}"),
        )
        self.each(
            "delete an account",
            iter(self.members),
            lambda name: send("DELETE", f"accounts/{name}"),
            client.delete_account,
            ("admin", "delete", "-y"),
            "account",
            lambda name: press(f"Delete: {name}", "Delete"),
        )


def managing(bench):
    for n_each, n_rows in [(20, 500), (1000, 100_000)]:
        with running_bench(bench.data) as fresh, ManagingTour.of(fresh) as tour:
            heading(f"{n_each:,} of each, and {n_rows:,} rows", "feature", *WAYS)
            tour.crowd(n_each, n_rows)
            for part in (tour.listings, tour.sharing, tour.datasets, tour.accounts):
                part()
