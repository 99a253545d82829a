# uv makes the environment. Where it is not installed, a private copy is.
UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin
HOST ?= 127.0.0.1
PORT ?= 8000

.PHONY: run test test-arm lint format openapi sdk benchmark setup

run: $(UV)
	$(UV) sync --locked --inexact --extra server --no-dev
	$(BIN)/vicinal serve --demo --host $(HOST) --port $(PORT)

setup: $(UV)
	$(UV) sync --locked --inexact --extra server

# Compile the kernels once, before the test processes all want them. OpenBLAS's idle threads
# must not spin there, any more than in a server.
test: export OPENBLAS_THREAD_TIMEOUT := 18
test: setup
	$(BIN)/python -c "import vicinal.app"
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder $(TESTS)

test-arm: $(UV)
	tests/knn/on_arm.sh $(UV)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: setup
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

openapi: setup
	$(BIN)/python -m tests.contract.session

SDK ?= build/sdk
sdk: $(UV)
	rm -rf "$(SDK)/python" "$(SDK)/typescript"
	mkdir -p "$(SDK)"
	$(UV) tool run openapi-python-client@0.29.1 generate --path openapi/openapi.json \
		--config openapi/python/generator.yaml --meta uv --fail-on-warning \
		--output-path "$(SDK)/python"
	cp -R openapi/typescript "$(SDK)/typescript"
	cp openapi/openapi.json "$(SDK)/typescript"
	cd "$(SDK)/typescript" && npm ci --prefer-offline && npm run build && npm pack --silent

benchmark: $(UV)
	$(UV) sync --locked --inexact --extra server --group benchmark
	$(BIN)/python -m tests.benchmarks $(DATA) $(ONLY)

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
