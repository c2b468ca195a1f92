# Targets for developers; CONTRIBUTING.md describes them.  None needs PostgreSQL to be installed
# beforehand, and none writes to its installation or to an existing cluster.

# Debian's modules belong to Debian's interpreter, which need not be the first on PATH.
PYTHON3 ?= $(firstword $(wildcard /usr/bin/python3) $(if $(wildcard /etc/debian_version),/usr/bin/python3) python3)
SUITES = unit regress pgtap isolation tap scenarios

export PG_CONFIG

.PHONY: packages shell test $(SUITES:%=test-%) clean clean-builds

packages:
	@test/tools/install-packages build test

shell: packages
	@$(PYTHON3) test/tools/with_server.py psql

test: packages
	@$(PYTHON3) test/tools/run_tests.py

$(SUITES:%=test-%): test-%: packages
	@$(PYTHON3) test/tools/run_tests.py $* $(T)

clean: clean-builds
clean-builds:
	@test ! -d build || $(PYTHON3) test/tools/installation.py --remove
	rm -rf build
