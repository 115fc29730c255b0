PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint stubs pins benchmark

demo: .venv/installed
	$(BIN)/indicant diagnose examples/biliary.toml Test1=positive Test2=positive
	@echo
	$(BIN)/indicant bounds examples/models/asbestosis-exchangeable.prob

test: .venv/tools
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos

stubs: .venv/tools
	protos/generate.sh

pins: .venv/tools
	$(BIN)/uv pip compile --quiet pyproject.toml --extra ehr --universal --python-version 3.11 --generate-hashes \
		--custom-compile-command "make pins" -o deploy/requirements.txt

benchmark: .venv-benchmarks/installed
	.venv-benchmarks/bin/python -m benchmarks

benchmark-%: .venv-benchmarks/installed
	.venv-benchmarks/bin/python -m benchmarks.$* $(ARGS)

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[report,ehr]'
	touch $@

.venv/tools: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv-benchmarks/installed: pyproject.toml benchmarks/requirements.txt
	test -x $(@D)/bin/python || $(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --editable '.[report,ehr]' --requirement benchmarks/requirements.txt
	touch $@
