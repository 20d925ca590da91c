PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

# `make DEVICE=cpu` chooses the device wherever the settings say device=auto.
ifdef DEVICE
export PCA2VAE_DEVICE := $(DEVICE)
endif

# A scikit-learn cache beside the checkout saves the download of the faces.
ifneq ($(wildcard ../shared/scikit_learn_data),)
export SCIKIT_LEARN_DATA ?= $(abspath ../shared/scikit_learn_data)
endif

.PHONY: paper demo studies redraw test test-lowest bench bench-gpu accuracy regression reference docs dvc

# The paper's tables, figures and page.
paper: dvc
	.venv/bin/dvc repro
	@cat outputs/paper/table1.md outputs/paper/table2.md

# The same stages on the bundled digits, with no download.
demo: dvc
	.venv/bin/dvc repro pipelines/demo/dvc.yaml
	@cat outputs/demo/table1.md outputs/demo/table2.md

# The studies that check the paper's numbers and claims.
studies: dvc
	.venv/bin/dvc repro pipelines/studies/dvc.yaml

# Their tables and figures, from the results that git holds. It trains nothing.
redraw: dvc
	.venv/bin/dvc repro --force --single-item pipelines/studies/dvc.yaml:report

test: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy --num-workers=auto
	.venv/bin/lint-imports --no-cache
	.venv/bin/pytest --numprocesses=auto --maxprocesses=4

# The same tests, in an environment with the oldest dependencies that pyproject.toml allows.
test-lowest: .venv/installed
	.venv/bin/python -m venv --clear .venv-lowest
	sed -n 's/^ *"\([a-z0-9-]*\)>=\([0-9.]*\).*",$$/\1==\2/p' pyproject.toml > .venv-lowest/pins.txt
	.venv-lowest/bin/pip install --quiet -c .venv-lowest/pins.txt -e '.[dev]'
	.venv-lowest/bin/pytest --numprocesses=auto --maxprocesses=4

# The timings of docs/performance.md.
bench: .venv/installed
	-.venv/bin/pip install --quiet -c constraints.txt -e '.[bench]'
	for name in fit reading speed gaps; do .venv/bin/python benchmarks/$$name.py || exit; done

# Stacked fits beside a plain loop. It needs a CUDA device.
bench-gpu: .venv/installed
	.venv/bin/python benchmarks/gpu.py

# The tables of docs/benchmarks.md. PCA2VAE_REAL names the folder of public data.
accuracy: .venv/installed
	for name in verdicts tables families imputation outliers; do \
	  .venv/bin/python benchmarks/$$name.py || exit; done

# Refit the paper's grid, whatever DVC has cached, and compare it with the reference.
regression: dvc
	.venv/bin/dvc repro --force
	.venv/bin/python pipelines/stage.py paper.regression check

# Replace the reference that `make regression` compares with.
reference: dvc
	.venv/bin/dvc repro
	.venv/bin/python pipelines/stage.py paper.regression refresh

# Put the current outputs into the tables of the README and docs/.
docs: .venv/installed
	.venv/bin/python docs/fill.py

# DVC must be told when there is no git, as in a downloaded zip.
dvc: .venv/installed
	@test -e .git || .venv/bin/dvc config --local core.no_scm true

# Arguments with which a Python exits with 0 if pca2vae supports its version.
CHECK_VERSION = -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))'

# A .venv from another Python, or one left half made, is made again. Its folder is taken off
# the front of PATH first, so that $(PYTHON) is not found inside it.
.venv/installed: pyproject.toml constraints.txt
	@.venv/bin/python $(CHECK_VERSION) 2>/dev/null && test -x .venv/bin/pip || { \
	  PATH="$${PATH#*:}"; \
	  $(PYTHON) $(CHECK_VERSION) || { \
	    echo "pca2vae needs Python 3.11 to 3.13, and $(PYTHON) is $$($(PYTHON) -V 2>&1)."; \
	    echo "Name another one: make PYTHON=python3.12"; exit 1; }; \
	  $(PYTHON) -m venv --clear .venv; }
	.venv/bin/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
