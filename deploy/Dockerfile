# From the repository's root: docker build -f deploy/Dockerfile -t vicinal .
FROM python:3.14-slim AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/vicinal UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
RUN pip install --no-cache-dir uv==0.14.1
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra server --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra server --no-editable
# Compiles the kernels, for this CPU. Compiling for a generic one would give up its vector
# instructions, so on another kind the first start compiles them again, into the cache below.
RUN NUMBA_CACHE_DIR=/opt/vicinal/kernels /opt/vicinal/bin/python -c "import vicinal.app"

FROM python:3.14-slim
RUN useradd --uid 10001 --no-create-home vicinal \
    && install -d -o vicinal /var/cache/vicinal /var/lib/vicinal
COPY --from=build /opt/vicinal /opt/vicinal
ENV PATH=/opt/vicinal/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/vicinal/kernels \
    VICINAL_CACHE_FOLDER=/var/cache/vicinal/rows \
    VICINAL_DATABASE_URL=sqlite:////var/lib/vicinal/vicinal.db
USER 10001
# With these, the rest of the file system may be read-only. Both start empty.
VOLUME ["/var/cache/vicinal", "/var/lib/vicinal"]
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=5m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["vicinal"]
CMD ["serve", "--host", "0.0.0.0"]
