"""Settings, read from `VICINAL_*` environment variables."""

import json
import re
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import make_url

from vicinal import machine

MIB = 2**20
GIB = 2**30

_POSTGRESQL = r"postgres(ql)?(\+psycopg)?://"
# In the URL, so that DBOS's connections have them too. Without the first five, a server that falls
# silent holds a connection for many minutes. The last passes over a standby.
_CONNECTION_OPTIONS = {
    "connect_timeout": "3",
    "keepalives_idle": "4",
    "keepalives_interval": "1",
    "keepalives_count": "4",
    "tcp_user_timeout": "8000",
    "client_encoding": "utf8",
    "target_session_attrs": "read-write",
}


class Limits(BaseSettings):
    """The size of one request, one dataset and one answer."""

    model_config = SettingsConfigDict(env_prefix="VICINAL_", frozen=True)

    max_json_bytes: PositiveInt = 64 * MIB
    max_file_bytes: PositiveInt = 32 * GIB
    max_expanded_bytes: PositiveInt = 32 * GIB
    max_unstreamed_bytes: PositiveInt = 2 * GIB
    max_rows: PositiveInt = 20_000_000
    max_columns: PositiveInt = 16_384
    max_cells: PositiveInt = 4_000_000_000
    max_classes: PositiveInt = 100_000
    max_text_length: PositiveInt = 10_000
    max_metadata_columns: PositiveInt = 256
    max_metadata_length: PositiveInt = 1_000_000
    max_queries: PositiveInt = 2_000_000
    max_k: PositiveInt = 100_000
    max_work: PositiveInt = 20 * 10**12
    max_answer_values: PositiveInt = 20_000_000


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('vicinal', ensure_exists=True) / 'vicinal.db'}"


def _with_connection_options(url: str) -> str:
    """Several hosts are written as libpq has them, but SQLAlchemy takes them only as parameters."""
    url, hosts = re.sub(_POSTGRESQL, "postgresql+psycopg://", url, count=1), {}
    if several := re.match(r"[^/]*//(?:[^/]*@)?+([^/?@]*,[^/?@]*)", url):
        listed = [make_url(f"postgresql://{each}") for each in several[1].split(",")]
        hosts["host"] = ",".join(each.host or "" for each in listed)
        hosts["port"] = ",".join(str(each.port or 5432) for each in listed)
        url = url[: several.start(1)] + url[several.end(1) :]
    parsed = make_url(url)
    parsed = parsed.set(query={**_CONNECTION_OPTIONS, **hosts, **parsed.query})
    return parsed.render_as_string(hide_password=False)


def _of_memory(share: float, most: int) -> int:
    return min(int(share * machine.memory_bytes()), most)


class Settings(Limits):
    database_url: str = Field(default_factory=_default_database_url)
    cache_bytes: PositiveInt = Field(default_factory=lambda: _of_memory(1 / 4, 4 * GIB))
    cache_folder: Path | None = None
    cache_folder_bytes: PositiveInt = 64 * GIB
    mapped_bytes: PositiveInt = 256 * MIB
    scratch_bytes: PositiveInt = 96 * GIB
    request_memory_bytes: PositiveInt = Field(default_factory=lambda: _of_memory(1 / 2, 8 * GIB))
    unauthenticated_per_second: PositiveInt = 100
    version_retention_seconds: PositiveFloat | None = None
    max_requests: PositiveInt = 1024
    body_timeout_seconds: PositiveFloat = 60
    cors_origins: Annotated[list[str], NoDecode] = []
    path_prefix: Annotated[str, Field(pattern=r"^(/[A-Za-z0-9._~%-]+)*/?$")] = ""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    quota_storage_bytes: PositiveInt = 50 * GIB
    quota_queued_jobs: PositiveInt = 200
    quota_running_jobs: PositiveInt = 2
    quota_requests_per_second: PositiveInt = 50_000

    run_jobs: bool = True
    job_slots: PositiveInt = Field(default_factory=lambda: max(4, machine.n_cores()))
    job_attempts: PositiveInt = 3
    job_step_seconds: PositiveFloat = 3
    job_retention_seconds: PositiveFloat = 7 * 24 * 3600
    worker_timeout_seconds: PositiveFloat = 15
    drain_seconds: NonNegativeInt = 25

    @property
    def own_cache_folder(self) -> Path:
        """Each database has its own, since files of blobs that it lacks are deleted."""
        url = make_url(self.database_url)
        place = (url.host, url.port, url.database, url.query.get("host"))
        if url.get_backend_name() == "sqlite":
            file = Path(str(url.database)).resolve()
            if self.cache_folder is None:
                return file.with_name(f"{file.name}-cache")
            place = (None, None, str(file), None)
        own = sha256(repr(place).encode()).hexdigest()[:16]
        return (self.cache_folder or user_cache_path("vicinal") / "rows") / own

    @field_validator("database_url")
    @classmethod
    def _supported(cls, url: str) -> str:
        if re.match(_POSTGRESQL, url):
            return _with_connection_options(url)
        if not re.match(r"sqlite:///(?!:memory:).", url):
            raise ValueError("it must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")
        return url

    @field_validator("path_prefix")
    @classmethod
    def _joinable(cls, prefix: str) -> str:
        return prefix.rstrip("/")

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _listed(cls, origins: object) -> object:
        """Separated by commas, or as a JSON list."""
        if not isinstance(origins, str):
            return origins
        return json.loads(origins) if origins.startswith("[") else re.findall(r"[^,\s]+", origins)
