PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow test-embed test-install test-manual test-outside lint docs

demo: .venv/installed
	$(BIN)/seqfw train classify --train examples/reviews/reviews.csv -o runs/demo --overwrite
	$(BIN)/seqfw export runs/demo -o demo.onnx
	$(BIN)/seqfw predict demo.onnx "A warm and funny film" "这部电影太无聊了"

test: .venv/installed
	$(BIN)/pytest -n 2

test-slow: .venv/installed
	$(BIN)/pytest -n 2 -m slow $(if $(SAMPLE),--sample $(SAMPLE) --sample-seed $(shell git rev-parse HEAD:))

test-embed: .venv/installed
	$(BIN)/pytest -n 2 -m embed

test-install: .venv/installed
	$(BIN)/pytest -n 2 -m install

test-manual: .venv/installed
	$(BIN)/pytest -n 2 -m manual

# The three above at once, so that they share their models.
test-outside: .venv/installed
	$(BIN)/pytest -n 2 -m 'embed or install or manual'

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
