# Site mode. Included by the top Makefile.am.

libbase_la_SOURCES += src/base/site.c src/base/site.h
libinside_la_SOURCES += \
    src/record/counter_tools.c src/record/counter_tools.h \
    src/record/site_mode.c src/record/site_mode.h
libafter_la_SOURCES += \
    src/site/collect.c src/site/collect.h \
    src/site/config.c src/site/config.h \
    src/site/keeper.c src/site/keeper.h \
    src/site/station.c src/site/station.h \
    src/site/step.c src/site/step.h \
    src/site/watch.c src/site/watch.h
ranktrace_SOURCES += tools/site.c

if HAVE_SLURM
pkglib_LTLIBRARIES = spank-ranktrace.la
spank_ranktrace_la_SOURCES = \
    plugin/slurm/controller.c plugin/slurm/controller.h \
    plugin/slurm/describe.c plugin/slurm/describe.h \
    plugin/slurm/environment.c plugin/slurm/environment.h \
    plugin/slurm/link.c plugin/slurm/link.h \
    plugin/slurm/spank.c
spank_ranktrace_la_LIBADD = libspool.la libbase.la
spank_ranktrace_la_LDFLAGS = $(LOADED_LDFLAGS)
endif

# What an admin copies and adapts, with this installation's paths in it.
SITE_TEMPLATES = \
    plugin/site/epilog.in \
    plugin/site/modulefile.in \
    plugin/site/plugstack.conf.in \
    plugin/site/prolog.in \
    plugin/site/ranktrace-site.conf.in
sitedir = $(pkgdatadir)/site
site_DATA = $(SITE_TEMPLATES:.in=)

$(site_DATA): $(SITE_TEMPLATES) Makefile
	$(AM_V_GEN)$(MKDIR_P) plugin/site && sed -e 's|@bindir[@]|$(bindir)|g' \
	    -e 's|@libdir[@]|$(libdir)|g' -e 's|@pkglibdir[@]|$(pkglibdir)|g' \
	    -e 's|@sysconfdir[@]|$(sysconfdir)|g' $(srcdir)/$@.in > $@

dist_man_MANS += doc/ranktrace-site.1 doc/ranktrace-site.conf.5
dist_doc_DATA += doc/site.md
EXTRA_DIST += $(SITE_TEMPLATES)
CLEANFILES += $(site_DATA)
