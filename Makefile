VERSION := $(shell cat .python-version)
BIN := .venv/bin

# The Python of .python-version or else the default one, asked from outside, where pyenv does not obey that file.
LOCATE := -c 'import sys; print(sys.executable)' 2>/dev/null
ifndef PYTHON
PYTHON := $(shell python$(VERSION) $(LOCATE) || (cd / && python3 $(LOCATE)))
endif
HOW_TO_GET := get it from python.org, or with: uv python install $(VERSION)

# Whether that Python's version is $(1) the wanted one.
version_is = $(shell "$(PYTHON)" -c 'import sys; print(sys.version_info[:2] $(1) tuple(map(int, "$(VERSION)".split("."))))' 2>/dev/null)
build_of = $(shell "$(1)" -c 'import sys; print(sys.version)' 2>/dev/null)

ifneq ($(call version_is,>=),True)
$(error This needs Python $(VERSION) or newer; $(HOW_TO_GET))
endif
ifneq ($(filter test lint,$(MAKECMDGOALS)),)
ifneq ($(call version_is,==),True)
$(error The tests need Python $(VERSION), since Grain and Open3D have no build for a newer one; $(HOW_TO_GET))
endif
endif

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/sphere-normals demo --overwrite

test: lint
	$(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A .venv that another Python made is out of date.
ifneq ($(call build_of,$(BIN)/python),$(call build_of,$(PYTHON)))
.PHONY: .venv/pyvenv.cfg
endif
.venv/pyvenv.cfg:
	rm -rf .venv
	"$(PYTHON)" -m venv .venv

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/installed-test: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet -e ".[test]"
	touch $@ .venv/installed
