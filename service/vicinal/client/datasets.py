"""Datasets: their rows, versions, tags and grants."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

from vicinal.client import uploads
from vicinal.client.arrays import is_frame
from vicinal.client.bodies import Options, Progress, file_body, given, is_file, json_body
from vicinal.client.calls import PAGE_OF_ROWS, Calls, Filter, VersionName
from vicinal.client.connection import Repeat, route
from vicinal.client.saving import FilePath, save
from vicinal.schemas.datasets import Dataset, Grant, ImportedDataset, Role, Row, Tag, Version
from vicinal.schemas.indexing import IndexResult
from vicinal.schemas.models import Model
from vicinal.schemas.reading import Preview
from vicinal.terms import ExportFormat, Label, RowId


def export_format(path: FilePath) -> ExportFormat:
    """The format that a file's name asks for."""
    formats: tuple[ExportFormat, ...] = get_args(ExportFormat)
    return next((each for each in formats if Path(path).suffix.lower() == f".{each}"), "csv")


class DatasetCalls(Calls):
    def upload(
        self,
        name: str,
        data: Any,
        labels: Any = None,
        *,
        ids: Any = None,
        columns: Sequence[str] | None = None,
        mode: Literal["create", "append", "replace"] = "create",
        if_match: int | str | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> ImportedDataset:
        """Store a path, a file's bytes, a frame, an array or a list of rows.

        `labels` and `ids` hold a value for each row, and `columns` names those of an array or of
        lists. `options` are those of an import, such as `label`, `metadata` and `dry_run`.
        """
        if mode == "append" and columns is None and not (is_file(data) or is_frame(data)):
            columns = [column.name for column in self.dataset(name).columns]
        body, query = uploads.packed(data, labels, ids, columns, mode == "create", given(options))
        answer = self.connection.call(
            "POST",
            route("imports"),
            {"name": name, "mode": mode, **query},
            body,
            repeat="with_key",
            if_match=if_match,
            progress=progress,
        )
        return ImportedDataset.model_validate(answer)

    def preview(self, file: FilePath | bytes, **options: Any) -> Preview:
        """The first cells of a file, also one whose upload is refused for its labels or types."""
        answer = self.connection.call("POST", route("previews"), given(options), file_body(file))
        return Preview.model_validate(answer)

    def change(
        self,
        name: str,
        *,
        append: Mapping[str, Any] | None = None,
        delete: Iterable[RowId] = (),
        relabel: Mapping[RowId, Label] | None = None,
        delete_where: Filter = None,
        annotate: Mapping[RowId, Mapping[str, Any]] | None = None,
        model: Mapping[str, Any] | None = None,
        restore: int | None = None,
        if_match: int | str | None = None,
    ) -> Dataset:
        """Make one new version. `append` has `rows`, `labels` and perhaps `ids` and `metadata`.

        `model` has any of `metric`, `scaling`, `column_weights` and `defaults`.
        """
        changes: Options = {"append": append, "delete": delete, "delete_where": delete_where}
        changes["relabel"] = [{"id": id, "label": label} for id, label in (relabel or {}).items()]
        changes["annotate"] = [{"id": id, "metadata": it} for id, it in (annotate or {}).items()]
        body = json_body(given(changes | {"model": model, "restore": restore}))
        path = route("datasets", name, "changes")
        answer = self.connection.call("POST", path, {}, body, repeat="with_key", if_match=if_match)
        return Dataset.model_validate(answer)

    def datasets(self) -> list[Dataset]:
        """Yours, and those shared with you."""
        return list(map(Dataset.model_validate, self._items(route("datasets"))))

    def dataset(self, name: str, version: VersionName = None) -> Dataset:
        answer = self.connection.call("GET", route("datasets", name), {"version": version})
        return Dataset.model_validate(answer)

    def rename(self, name: str, new_name: str) -> Dataset:
        """Its tags, grants and jobs follow it, and so do the keys that are limited to it."""
        path, body = route("datasets", name), json_body({"name": new_name})
        return Dataset.model_validate(self.connection.call("PATCH", path, {}, body, repeat="never"))

    def describe(self, name: str, description: str | None) -> Dataset:
        path, body = route("datasets", name), json_body({"description": description})
        return Dataset.model_validate(self.connection.call("PATCH", path, {}, body))

    def model(self, name: str, version: VersionName = None) -> Model:
        """All that is needed to compute a distance by hand."""
        answer = self.connection.call("GET", route("datasets", name, "model"), {"version": version})
        return Model.model_validate(answer)

    def index_of(self, name: str, version: VersionName = None) -> IndexResult:
        """The index that serves a version, and what it measured of itself."""
        answer = self.connection.call("GET", route("datasets", name, "index"), {"version": version})
        return IndexResult.model_validate(answer)

    def delete_index(self, name: str) -> None:
        self.connection.call("DELETE", route("datasets", name, "index"), repeat="never")

    def delete(self, name: str, *, if_match: int | str | None = None) -> None:
        """Delete a dataset, with all its versions and the jobs that read it."""
        self.connection.call("DELETE", route("datasets", name), repeat="never", if_match=if_match)

    def rows(self, name: str, version: VersionName = None, where: Filter = None) -> Iterator[Row]:
        path = route("datasets", name, "rows")
        return map(
            Row.model_validate, self._items(path, PAGE_OF_ROWS, version=version, where=where)
        )

    def export(
        self,
        name: str,
        path: FilePath,
        *,
        format: ExportFormat | None = None,
        version: VersionName = None,
        where: Filter = None,
    ) -> None:
        """Download a dataset. Parquet and npz carry everything, and CSV only the values."""
        query = {"format": format or export_format(path), "version": version, "where": where}
        save(self.connection.download(route("datasets", name, "export"), query), path)

    def versions(self, name: str) -> list[Version]:
        return list(map(Version.model_validate, self._items(route("datasets", name, "versions"))))

    def delete_version(self, name: str, version: int) -> None:
        self.connection.call("DELETE", route("datasets", name, "versions", version), repeat="never")

    def tags(self, name: str) -> dict[str, int]:
        return {tag: each.version for each in self.versions(name) for tag in each.tags}

    def tag(
        self, name: str, tag: str, version: int | None = None, *, if_match: int | str | None = None
    ) -> Tag:
        """Point a tag at a version, by default the latest, if it points at `if_match` now."""
        body = json_body({"version": self.dataset(name).version if version is None else version})
        path = route("datasets", name, "tags", tag)
        # Sent again, a move that landed would be refused as stale.
        repeat: Repeat = "freely" if if_match is None else "never"
        answer = self.connection.call("PUT", path, {}, body, repeat=repeat, if_match=if_match)
        return Tag.model_validate(answer)

    def delete_tag(self, name: str, tag: str) -> None:
        self.connection.call("DELETE", route("datasets", name, "tags", tag), repeat="never")

    def grants(self, name: str) -> list[Grant]:
        return list(map(Grant.model_validate, self._items(route("datasets", name, "grants"))))

    def grant(self, name: str, account: str, role: Role = "reader") -> Grant:
        path, body = route("datasets", name, "grants", account), json_body({"role": role})
        return Grant.model_validate(self.connection.call("PUT", path, {}, body))

    def revoke_grant(self, name: str, account: str) -> None:
        self.connection.call("DELETE", route("datasets", name, "grants", account), repeat="never")
