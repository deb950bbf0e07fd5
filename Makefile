PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
	--constraint constraints.txt --editable . --group dev
# Tests spend time waiting, so three workers keep two cores busy. Files start in the order of their
# names, which leaves the short unit tests for last.
WORKERS ?= 3
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder
PROTOS_OUT ?= services
LOG :=
FUZZ :=
# Patterns of mutmut's names, such as codriver.teacher.pacing.xǁPacingǁhold__mutmut_3.
MUTANTS := *.budget.* *BudgetedTeacher* *.pacing.* *.corrections.* *budget_of__* *budget_left__* *tally__* \
	*.trust.* *permission__* *.arbiter.* *.tracker.* \
	*settle__* *Store?answer__* *expire__* *Store?revise__* *Service?_decide__* *settlement__*

.PHONY: setup demo bytecode test test-slow up down bench fuzz mutants lint protos pins teacher

setup: .venv/installed

# The networks are tiny, so torch's CPU build is the right one where it can be had.
.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	UV_HTTP_RETRIES=1 $(INSTALL) --torch-backend cpu 2>/dev/null || \
		{ echo "torch's CPU build is out of reach; taking the default build"; $(INSTALL); }
	touch $@

demo: setup
	$(BIN)/codriver demo

# Tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile the source.
bytecode: setup
	$(BIN)/python -m compileall -q services stack

test: bytecode
	$(PYTEST) -m "not slow"

test-slow: bytecode
	$(PYTEST) -m slow

up: setup
	$(BIN)/python -m stack up $(if $(LOG),--log "$(LOG)")

down: setup
	$(BIN)/python -m stack down

bench: setup
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt stable-baselines3
	$(BIN)/python -m benchmarks

fuzz: setup
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --group fuzz
	$(BIN)/python -m fuzz $(FUZZ)

# mutmut imports only from a folder called src, so it works on a copy.
mutants: setup
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --group mutants
	rm -rf runs/mutants && mkdir -p runs/mutants
	cp -RL services runs/mutants/src && cp -R pyproject.toml stack tests runs/mutants
	cd runs/mutants && set -f && ../../$(BIN)/mutmut run --max-children 1 $(MUTANTS)
	cd runs/mutants && ../../$(BIN)/mutmut results | sed '/not checked/d'

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

protos:
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc --proto_path=protos \
		--python_out=$(PROTOS_OUT) --mypy_out=quiet:$(PROTOS_OUT) \
		--grpc_python_out=$(PROTOS_OUT) --mypy_grpc_out=quiet:$(PROTOS_OUT) \
		protos/codriver/v1/*.proto

teacher: setup
	$(BIN)/codriver train --out runs/teacher --preset paper --strategy none --seed 100 --dialogues 4750
	cp runs/teacher/policy.safetensors services/codriver/models/paper-teacher.safetensors

pins:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev --group fuzz --group mutants --output-file constraints.txt pyproject.toml
