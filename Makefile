PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

# A scikit-learn cache beside the checkout spares the download of the faces.
ifneq ($(wildcard ../shared/scikit_learn_data),)
export SCIKIT_LEARN_DATA ?= $(abspath ../shared/scikit_learn_data)
endif

.PHONY: paper demo studies test bench regression reference docs dvc

paper: dvc
	.venv/bin/dvc repro
	@cat outputs/paper/table1.md outputs/paper/table2.md

demo: dvc
	.venv/bin/dvc repro pipelines/demo/dvc.yaml
	@cat outputs/demo/table1.md outputs/demo/table2.md

studies: dvc
	.venv/bin/dvc repro pipelines/studies/dvc.yaml

test: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest --numprocesses=auto --maxprocesses=4

bench: .venv/installed
	.venv/bin/pip install --quiet -c constraints.txt -e '.[bench]' || echo "Going on without pythae."
	.venv/bin/python benchmarks/fit.py

# Refit the paper's grid, whatever DVC has cached, and compare it with the reference.
regression: dvc
	.venv/bin/dvc repro --force
	.venv/bin/python pipelines/stage.py paper.regression check

reference: .venv/installed
	.venv/bin/python pipelines/stage.py paper.regression refresh

# Put the current outputs into the tables of the README and docs/.
docs: .venv/installed
	.venv/bin/python pipelines/stage.py studies.docs

# DVC must be told when there is no git, as in a downloaded zip.
dvc: .venv/installed
	@test -e .git || .venv/bin/dvc config --local core.no_scm true

.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
