PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-long test-exports test-slow test-embed test-install test-manual test-rest test-versions lint docs wheels

demo: .venv/installed
	@echo "Sorting a shop's support messages into five kinds. A language model wrote and labelled them."
	$(BIN)/seqfw train classify --train examples/tickets/train.csv --dev examples/tickets/test.csv -o runs/demo --overwrite
	$(BIN)/seqfw export runs/demo -o demo.onnx
	$(BIN)/seqfw compare demo.onnx --test examples/tickets/test.csv
	$(BIN)/seqfw predict demo.onnx --explain "My parcel has not come" "I was charged twice" "I forgot my password"
	@echo
	@echo "demo.onnx is the whole model. Above are its score on 75 other messages, its size, and its time a text."
	@echo "Try next:"
	@echo "  $(BIN)/seqfw serve demo.onnx                   a page to try it, at http://127.0.0.1:8000"
	@echo "  $(BIN)/seqfw report runs/demo -o report.html   where it goes wrong"
	@echo "  docs/walkthrough.md                              the same steps, from your own spreadsheet"

test: .venv/installed
	$(BIN)/pytest -n 2

test-long: .venv/installed
	$(BIN)/pytest -n 2 -m 'long and not slow'

test-exports: .venv/installed
	$(BIN)/pytest -n 2 -m exports

test-embed: .venv/installed
	$(BIN)/pytest -n 2 -m embed

test-install: .venv/installed
	$(BIN)/pytest -n 2 -m install

test-manual: .venv/installed
	$(BIN)/pytest -n 2 -m manual

# The five above at once, so that they share their models.
test-rest: .venv/installed
	$(BIN)/pytest -n 2 -m '(long and not slow) or exports or embed or install or manual'

# Too long for CI.
test-slow: .venv/installed
	$(BIN)/pytest -n 2 -m slow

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
