ACLOCAL_AMFLAGS = -I .build-aux

AM_CPPFLAGS = -D_GNU_SOURCE -include config.h -I$(srcdir)/src -I$(srcdir)/plugin \
    -DBINDIR='"$(bindir)"' -DLIBDIR='"$(libdir)"' -DPKGLIBDIR='"$(pkglibdir)"' \
    -DPKGDATADIR='"$(pkgdatadir)"' -DSYSCONFDIR='"$(sysconfdir)"' \
    $(ZLIB_CFLAGS) $(HWLOC_CFLAGS) $(LIBDW_CFLAGS) $(JANSSON_CFLAGS) $(OTF2_CFLAGS) \
    $(CMOCKA_CFLAGS)

# Hidden, because a preloaded name can displace one of the application's.
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -ffunction-sections -fdata-sections $(WARNINGS)

# Binding now keeps the loader's page faults out of the application's regions.
LOADED_LDFLAGS = -module -avoid-version -shared -Wl,--gc-sections -Wl,-z,now -Wl,--as-needed

noinst_LTLIBRARIES = libbase.la libinside.la libafter.la libspool.la

# Needs libc only.
libbase_la_SOURCES = \
    src/base/error.c src/base/error.h \
    src/base/file.c src/base/file.h \
    src/base/install.c src/base/install.h \
    src/base/intern.c src/base/intern.h \
    src/base/launcher.c src/base/launcher.h \
    src/base/macros.h \
    src/base/map.c src/base/map.h \
    src/base/memory.c src/base/memory.h \
    src/base/number.c src/base/number.h \
    src/base/spans.c src/base/spans.h \
    src/base/signals.c src/base/signals.h \
    src/base/spawn.c src/base/spawn.h \
    src/base/text.c src/base/text.h \
    src/base/thread_sum.c src/base/thread_sum.h \
    src/base/vector.c src/base/vector.h

# The part of the job spool that a batch system's plugin uses. Needs libbase only.
libspool_la_SOURCES = \
    src/jobs/facts.c src/jobs/facts.h \
    src/jobs/spool.c src/jobs/spool.h

# What runs inside the job.
libinside_la_SOURCES = \
    src/machine/arch.h \
    src/machine/arch_aarch64.h \
    src/machine/arch_x86_64.h \
    src/machine/clock.c src/machine/clock.h \
    src/machine/identity.c src/machine/identity.h \
    src/machine/objects.c src/machine/objects.h \
    src/machine/pmu.c src/machine/pmu.h \
    src/machine/topology.c src/machine/topology.h \
    src/metric/catalog.c src/metric/catalog.h \
    src/metric/expr.c src/metric/expr.h \
    src/metric/expr_foresee.c \
    src/metric/expr_parse.c \
    src/metric/expr_print.c \
    src/metric/grammar.h \
    src/metric/load.c src/metric/load.h \
    src/metric/platform.c src/metric/platform.h \
    src/metric/select.c src/metric/select.h \
    src/metric/sheet.c src/metric/sheet.h \
    src/metric/sheet_foresee.c \
    src/metric/dialect/dialect.h \
    src/metric/dialect/eqn.c src/metric/dialect/eqn.h \
    src/metric/dialect/eqn_formula.c \
    src/metric/dialect/eqn_names.c \
    src/metric/dialect/json.c src/metric/dialect/json.h \
    src/metric/dialect/mapfile.c src/metric/dialect/mapfile.h \
    src/metric/dialect/native.c \
    src/metric/dialect/papi.c src/metric/dialect/papi.h \
    src/metric/dialect/papi_formula.c \
    src/metric/dialect/papi_presets.c \
    src/metric/dialect/perf_stat.c src/metric/dialect/perf_stat.h \
    src/metric/dialect/perfmon.c \
    src/metric/dialect/perfspect.c src/metric/dialect/perfspect.h \
    src/metric/dialect/perfspect_events.c \
    src/metric/dialect/perfspect_metrics.c \
    src/metric/dialect/perfspect_models.c \
    src/metric/dialect/pmu_events.c src/metric/dialect/pmu_events.h \
    src/metric/dialect/pmu_events_entries.c \
    src/metric/dialect/pmu_events_event.c \
    src/metric/dialect/pmu_events_expr.c \
    src/metric/dialect/pmu_events_metrics.c \
    src/metric/dialect/pmu_terms.c src/metric/dialect/pmu_terms.h \
    src/metric/dialect/python.c src/metric/dialect/python.h \
    src/metric/dialect/spec.c src/metric/dialect/spec.h \
    src/metric/dialect/spec_define.c \
    src/metric/dialect/ucevent.c src/metric/dialect/ucevent.h \
    src/metric/dialect/ucevent_equation.c \
    src/metric/dialect/ucevent_qualifiers.c \
    src/counter/allowance.c src/counter/allowance.h \
    src/counter/bank.c src/counter/bank.h \
    src/counter/counters.c src/counter/counters.h \
    src/counter/counts.h \
    src/counter/crew.c src/counter/crew.h \
    src/counter/described.c \
    src/counter/diagnose.c src/counter/diagnose.h \
    src/counter/event.c src/counter/event.h \
    src/counter/generic.c src/counter/generic.h \
    src/counter/group.c src/counter/group.h \
    src/counter/host.c src/counter/host.h \
    src/counter/kernel.c src/counter/kernel.h \
    src/counter/layout.c src/counter/layout.h \
    src/counter/libpfm.c src/counter/libpfm.h \
    src/counter/node_event.c src/counter/node_event.h \
    src/counter/plan.c src/counter/plan.h \
    src/counter/plan_copies.c src/counter/plan_copies.h \
    src/counter/plan_cores.c src/counter/plan_cores.h \
    src/counter/plan_hardware.c src/counter/plan_hardware.h \
    src/counter/plan_pack.c src/counter/plan_pack.h \
    src/counter/selfcheck.c src/counter/selfcheck.h \
    src/counter/sentinel.c src/counter/sentinel.h \
    src/counter/worker.c src/counter/worker.h \
    src/log/bundle.c src/log/bundle.h \
    src/log/checksum.h \
    src/log/chunks.c src/log/chunks.h \
    src/log/codec.c src/log/codec.h \
    src/log/describe.c src/log/describe.h \
    src/log/facts.c src/log/facts.h \
    src/log/format.h \
    src/log/ledger.c src/log/ledger.h \
    src/log/names.h \
    src/log/node.c src/log/node.h \
    src/log/node_reader.c src/log/node_reader.h \
    src/log/node_writer.c src/log/node_writer.h \
    src/log/reader.c src/log/reader.h \
    src/log/salvage.c src/log/salvage.h \
    src/log/resources.c src/log/resources.h \
    src/log/steps.c src/log/steps.h \
    src/log/weave.c src/log/weave.h \
    src/log/window.c src/log/window.h \
    src/log/writer.c src/log/writer.h \
    src/record/accesses.c src/record/accesses.h \
    src/record/boundary.c \
    src/record/budget.c src/record/budget.h \
    src/record/circumstances.c src/record/circumstances.h \
    src/record/cost.c src/record/cost.h \
    src/record/details.c src/record/details.h \
    src/record/fold.c src/record/fold.h \
    src/record/folder.c src/record/folder.h \
    src/record/hands.c src/record/hands.h \
    src/record/io.c src/record/io.h \
    src/record/limits.c src/record/limits.h \
    src/record/meter.c src/record/meter.h \
    src/record/link.h \
    src/record/paths.c src/record/paths.h \
    src/record/phases.c src/record/phases.h \
    src/record/process.c src/record/process.h \
    src/record/recorder.c src/record/recorder.h \
    src/record/sampling.c src/record/sampling.h \
    src/record/settings.c src/record/settings.h \
    src/record/shares.c src/record/shares.h \
    src/record/sieve.c src/record/sieve.h \
    src/record/sites.c src/record/sites.h \
    src/record/unwind.c src/record/unwind.h \
    src/record/visit.c src/record/visit.h \
    src/record/wishes.c src/record/wishes.h
libinside_la_LIBADD = libbase.la $(ZLIB_LIBS) $(JANSSON_LIBS) -lm

# What runs in processes of our own.
libafter_la_SOURCES = \
    src/machine/discover.c src/machine/discover.h \
    src/run/align.c \
    src/node/cpu.c \
    src/node/delivery.c src/node/delivery.h \
    src/node/energy.c \
    src/node/hwmon.c \
    src/node/lustre.c \
    src/node/machine.c \
    src/node/network.c \
    src/node/number_file.c \
    src/node/nvml.c \
    src/node/recording.c src/node/recording.h \
    src/node/sampler.c src/node/sampler.h \
    src/node/service.c src/node/service.h \
    src/node/source.h \
    src/node/uncore.c \
    src/run/binary.c src/run/binary.h \
    src/run/call_paths.c \
    src/run/circumstances.c src/run/circumstances.h \
    src/run/clock_fit.c src/run/clock_fit.h \
    src/run/clock_link.c src/run/clock_link.h \
    src/run/clock_store.c src/run/clock_store.h \
    src/run/comms.c src/run/comms.h \
    src/run/lineup.c src/run/lineup.h \
    src/run/distrust.c src/run/distrust.h \
    src/run/feed.c src/run/feed.h \
    src/run/matcher.c src/run/matcher.h \
    src/run/meeting.c \
    src/run/omissions.c src/run/omissions.h \
    src/run/operation.c src/run/operation.h \
    src/run/prefetch.h \
    src/run/replay.c src/run/replay.h \
    src/run/node_stream.c src/run/node_stream.h \
    src/run/nodes.c src/run/nodes.h \
    src/run/run.c src/run/run.h \
    src/run/survey.c \
    src/run/symbols.c src/run/symbols.h \
    src/run/timeline.c src/run/timeline.h \
    src/run/turns.c src/run/turns.h \
    src/analysis/analysis.c src/analysis/analysis.h \
    src/analysis/analyst.c src/analysis/analyst.h \
    src/analysis/answers.c src/analysis/answers.h \
    src/analysis/comparison.c src/analysis/comparison.h \
    src/analysis/efficiency.c src/analysis/efficiency.h \
    src/analysis/figure.c src/analysis/figure.h \
    src/analysis/file_io.c src/analysis/file_io.h \
    src/analysis/findings.c src/analysis/findings.h \
    src/analysis/measures.c src/analysis/measures.h \
    src/analysis/pairing.c src/analysis/pairing.h \
    src/analysis/findings_io.c \
    src/analysis/findings_machine.c \
    src/analysis/findings_mpi.c \
    src/analysis/findings_stalls.c \
    src/analysis/findings_waits.c \
    src/analysis/inquiry.c src/analysis/inquiry.h \
    src/analysis/node_accounts.c src/analysis/node_accounts.h \
    src/analysis/node_outliers.c \
    src/analysis/node_shares.c src/analysis/node_shares.h \
    src/analysis/node_summary.c src/analysis/node_summary.h \
    src/analysis/history.c src/analysis/history.h \
    src/analysis/region_index.c src/analysis/region_index.h \
    src/analysis/sample.c src/analysis/sample.h \
    src/analysis/summary.c src/analysis/summary.h \
    src/analysis/tally.c src/analysis/tally.h \
    src/analysis/traffic.c src/analysis/traffic.h \
    src/analysis/wait_book.c src/analysis/wait_book.h \
    src/analysis/waits.c src/analysis/waits.h \
    src/export/circumstances.c src/export/circumstances.h \
    src/analysis/wrappers.c src/analysis/wrappers.h \
    src/export/arrival.c src/export/arrival.h \
    src/export/csv.c src/export/csv.h \
    src/export/diff.h \
    src/export/diff_json.c \
    src/export/diff_text.c \
    src/export/csv_topics.c \
    src/export/json.c \
    src/export/json_analysis.c src/export/json_analysis.h \
    src/export/json_answers.c src/export/json_answers.h \
    src/export/merge.c src/export/merge.h \
    src/export/outline.c src/export/outline.h \
    src/export/page.c src/export/page.h \
    src/export/progress.c src/export/progress.h \
    src/export/report.c src/export/report.h \
    src/export/rows.c src/export/rows.h \
    src/export/selection.c src/export/selection.h \
    src/export/terminal.c src/export/terminal.h \
    src/export/text.c \
    src/export/text_analysis.c \
    src/export/text_nodes.c \
    src/export/text_regions.c \
    src/export/text_traffic.c \
    src/export/text_values.c \
    src/export/values.c src/export/values.h \
    src/export/workers.c src/export/workers.h \
    src/export/otf2/accesses.c src/export/otf2/accesses.h \
    src/export/otf2/archive.c src/export/otf2/archive.h \
    src/export/otf2/cut.c src/export/otf2/cut.h \
    src/export/otf2/cut_filter.c src/export/otf2/cut_filter.h \
    src/export/otf2/cut_match.c \
    src/export/otf2/cut_scan.c src/export/otf2/cut_scan.h \
    src/export/otf2/definitions.c src/export/otf2/definitions.h \
    src/export/otf2/events.c src/export/otf2/events.h \
    src/export/otf2/file_io.c src/export/otf2/file_io.h \
    src/export/otf2/gather.c src/export/otf2/gather.h \
    src/export/otf2/global.c \
    src/export/otf2/local.c src/export/otf2/local.h \
    src/export/otf2/messages.c src/export/otf2/messages.h \
    src/export/otf2/parts.c src/export/otf2/parts.h \
    src/export/otf2/properties.c src/export/otf2/properties.h \
    src/export/otf2/replace.c src/export/otf2/replace.h \
    src/export/otf2/resource_table.c src/export/otf2/resource_table.h \
    src/export/otf2/rma.c src/export/otf2/rma.h \
    src/export/otf2/samples.c src/export/otf2/samples.h \
    src/export/otf2/scribe.h \
    src/export/otf2/series.c src/export/otf2/series.h \
    src/export/otf2/transfers.c src/export/otf2/transfers.h \
    src/jobs/record.c src/jobs/record.h \
    src/jobs/record_nodes.c \
    src/jobs/record_parts.h
if HAVE_PAPI
libafter_la_SOURCES += src/node/papi.c
else
libafter_la_SOURCES += src/node/papi_absent.c
endif
libafter_la_LIBADD = libinside.la libspool.la $(OTF2_LIBS) $(HWLOC_LIBS) $(LIBDW_LIBS) $(JANSSON_LIBS) \
    $(DEMANGLE_LIBS)

bin_PROGRAMS = ranktrace ranktrace-merge-mpi
ranktrace_SOURCES = \
    tools/arguments.c \
    tools/commands.h \
    tools/definitions.c tools/definitions.h \
    tools/describe_node.c \
    tools/diff.c \
    tools/doctor.c tools/doctor.h \
    tools/doctor_access.c \
    tools/doctor_check.c \
    tools/doctor_cost.c \
    tools/doctor_describe.c \
    tools/eval.c \
    tools/eval_counts.c tools/eval_counts.h \
    tools/eval_row.c tools/eval_row.h \
    tools/list.c \
    tools/list_plan.c \
    tools/list_print.c tools/list_print.h \
    tools/main.c \
    tools/merge.c tools/merge.h \
    tools/monitor.c tools/monitor.h \
    tools/monitor_print.c \
    tools/report.c \
    tools/run.c
ranktrace_LDADD = libafter.la

# A program of its own, so that `ranktrace` needs no MPI library.
ranktrace_merge_mpi_SOURCES = tools/arguments.c tools/merge.c tools/merge_mpi.c
ranktrace_merge_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
ranktrace_merge_mpi_LDADD = libafter.la $(MPI_LIBS)

lib_LTLIBRARIES = libranktrace.la
libranktrace_la_SOURCES = \
    plugin/preload/absent.c plugin/preload/absent.h \
    plugin/preload/bind.c \
    plugin/preload/choice.c plugin/preload/choice.h \
    plugin/preload/entries.c plugin/preload/entries.h \
    plugin/preload/entries_aarch64.h \
    plugin/preload/entries_x86_64.h \
    plugin/preload/handoff.h \
    plugin/preload/library.c plugin/preload/library.h \
    plugin/preload/regions.c plugin/preload/regions.h \
    plugin/preload/sanitizer.c \
    plugin/preload/threads.c plugin/preload/threads.h
libranktrace_la_LIBADD = libbase.la
libranktrace_la_LDFLAGS = $(LOADED_LDFLAGS)

recorder_sources = \
    plugin/mpi/bytes.h \
    plugin/mpi/call.c plugin/mpi/call.h \
    plugin/mpi/collective.c plugin/mpi/collective.h \
    plugin/mpi/comm_hooks.c plugin/mpi/comm_hooks.h \
    plugin/mpi/comms.c plugin/mpi/comms.h \
    plugin/mpi/completion.c \
    plugin/mpi/control.c plugin/mpi/control.h \
    plugin/mpi/files.c plugin/mpi/files.h \
    plugin/mpi/handles.c plugin/mpi/handles.h \
    plugin/mpi/jansson.c \
    plugin/mpi/lifecycle.c \
    plugin/mpi/one_sided.c plugin/mpi/one_sided.h \
    plugin/mpi/operation.c plugin/mpi/operation.h \
    plugin/mpi/p2p.c plugin/mpi/p2p.h \
    plugin/mpi/real.h \
    plugin/mpi/request_table.c plugin/mpi/request_table.h \
    plugin/mpi/requests.c plugin/mpi/requests.h \
    plugin/mpi/session.c plugin/mpi/session.h \
    plugin/mpi/transfer.c plugin/mpi/transfer.h \
    plugin/mpi/window_groups.c plugin/mpi/window_groups.h \
    plugin/mpi/workers.c plugin/mpi/workers.h \
    plugin/mpi/world.c plugin/mpi/world.h \
    plugin/mpi/wrappers.h

# The recorders, one for each MPI. Automake leaves an optional include to make.
@RECORDER_FACTS@
-include $(srcdir)/plugin/mpi/recorders.mk
BUILT_SOURCES = entries.def
all-local: all-recorders
install-exec-local: install-recorders
mostlyclean-local:
	rm -rf recorders

include_HEADERS = plugin/preload/ranktrace.h plugin/preload/ranktrace.f90
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = ranktrace.pc
catalogdir = $(pkgdatadir)/metrics
dist_catalog_DATA = metrics/amd.metrics metrics/arm.metrics metrics/generic.metrics \
    metrics/intel.metrics
dist_man_MANS = \
    doc/ranktrace-diff.1 \
    doc/ranktrace-doctor.1 \
    doc/ranktrace-eval.1 \
    doc/ranktrace-list.1 \
    doc/ranktrace-merge.1 \
    doc/ranktrace-merge-mpi.1 \
    doc/ranktrace-monitor.1 \
    doc/ranktrace-report.1 \
    doc/ranktrace-run.1 \
    doc/ranktrace.1 \
    doc/ranktrace_begin.3
dist_doc_DATA = \
    doc/analysis.md \
    doc/architecture.md \
    doc/catalog.md \
    doc/counters.md \
    doc/diff.md \
    doc/findings.md \
    doc/internals.md \
    doc/jobs.md \
    doc/log-format.md \
    doc/machines.md \
    doc/merge.md \
    doc/metrics.md \
    doc/nodes.md \
    doc/performance.md \
    doc/planning.md \
    doc/report.md \
    doc/report-schema.md \
    doc/size.md \
    doc/testing.md \
    doc/trace.md \
    doc/tracing.md
formatsdir = $(docdir)/formats
dist_formats_DATA = \
    doc/formats/eqn.md \
    doc/formats/metrics-spec.md \
    doc/formats/perfspect.md \
    doc/formats/pmu-events.md \
    doc/formats/ucevent.md

# Nothing links with these libraries.
install-exec-hook:
	rm -f '$(DESTDIR)$(libdir)/libranktrace.la' '$(DESTDIR)$(pkglibdir)'/*.la
uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/libranktrace.so' '$(DESTDIR)$(pkglibdir)'/*.so

EXTRA_DIST = LICENSE README.md tools/quickstart tools/demo/stencil.c $(recorder_sources) \
    plugin/mpi/functions.table plugin/mpi/recorders.mk plugin/mpi/wrappers.awk \
    plugin/preload/entries.awk
CLEANFILES = entries.def

include src/export/html/Makefile.inc
include plugin/slurm/Makefile.inc
include tests/Makefile.inc
include src/jobs/Makefile.inc
include tools/Makefile.inc
