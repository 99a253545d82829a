"""Settings, read from `VICINAL_*` environment variables."""

import json
import os
import re
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import make_url

MIB = 2**20
GIB = 2**30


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


class Settings(Limits):
    database_url: str = Field(default_factory=_default_database_url)
    cache_bytes: PositiveInt = 4 * GIB
    cache_folder: Path | None = None
    cache_folder_bytes: PositiveInt = 64 * GIB
    mapped_bytes: PositiveInt = 256 * MIB
    request_memory_bytes: PositiveInt = 4 * GIB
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
    job_slots: PositiveInt = Field(default_factory=lambda: max(4, os.cpu_count() or 1))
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
        url = re.sub("^postgres(ql)?://", "postgresql+psycopg://", url)
        if not re.match(r"sqlite:///(?!:memory:).|postgresql\+psycopg://", url):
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
