PYTHON ?= python3
BIN := .venv/bin
SAMPLING = $(if $(SAMPLE),--sample $(SAMPLE) --sample-seed $(shell git rev-parse HEAD:plugins))

.PHONY: demo test test-slow test-embed test-install test-manual test-rest test-versions lint docs wheels

demo: .venv/installed
	$(BIN)/seqfw train classify --train examples/reviews/reviews.csv -o runs/demo --overwrite
	$(BIN)/seqfw export runs/demo -o demo.onnx
	$(BIN)/seqfw predict demo.onnx "A warm and funny film" "这部电影太无聊了"

test: .venv/installed
	$(BIN)/pytest -n 2

test-slow: .venv/installed
	$(BIN)/pytest -n 2 -m slow $(SAMPLING)

test-embed: .venv/installed
	$(BIN)/pytest -n 2 -m embed

test-install: .venv/installed
	$(BIN)/pytest -n 2 -m install

test-manual: .venv/installed
	$(BIN)/pytest -n 2 -m manual

# The four above at once, so that they share their models.
test-rest: .venv/installed
	$(BIN)/pytest -n 2 -m 'slow or embed or install or manual' $(SAMPLING)

# Each end installs another PyTorch, which takes gigabytes.
test-versions:
	$(PYTHON) tests/versions.py

wheels: .venv/installed
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist . ./runtime

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/components.py > docs/components.md

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) -c constraints.txt -e '.[dev]'
	touch $@
