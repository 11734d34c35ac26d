# Included by the top Makefile.am: shell completion, the recipe for Spack, and the tarball.

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = tools/completion/ranktrace
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = tools/completion/_ranktrace

EXTRA_DIST += \
    tools/spack/spack_repo/ranktrace/packages/ranktrace/package.py \
    tools/spack/spack_repo/ranktrace/repo.yaml

dist_doc_DATA += doc/install.md doc/switching.md
MPI_TESTS += tests/mpi/test_completion.py tests/mpi/test_manual.py

# The tarball's own tests are a few: they show that it is whole, and builds from a read-only tree.
DISTCHECK_TESTS = tests/mpi/test_command.py tests/mpi/test_manual.py
if HAVE_CMOCKA
DISTCHECK_TESTS += tests/unit/formats tests/unit/recorder
endif
# Through a variable, because automake would take this for a rule that replaces its own.
DISTCHECK = distcheck
$(DISTCHECK): AM_MAKEFLAGS += TESTS='$(DISTCHECK_TESTS)'

# A folder in EXTRA_DIST comes with whatever a build has left in it.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)/tests' \( -name '*.o' -o -name '*.lo' -o -name '*.log' -o -name '*.trs' \
	    -o -name '*~' -o -name '.?*' -o -name __pycache__ \) -prune -exec rm -rf {} +

check-package: stage
	@$(AM_TESTS_ENVIRONMENT) $(srcdir)/tests/run-pytest $(srcdir)/tests/mpi/packages.py \
	    > check-package.log 2>&1; status=$$?; cat check-package.log; exit $$status
.PHONY: check-package
