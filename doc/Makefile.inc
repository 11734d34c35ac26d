# The manual pages and the guides.

dist_man_MANS = \
    doc/ranktrace.1 \
    doc/ranktrace-diff.1 \
    doc/ranktrace-doctor.1 \
    doc/ranktrace-eval.1 \
    doc/ranktrace-jobs.1 \
    doc/ranktrace-list.1 \
    doc/ranktrace-merge.1 \
    doc/ranktrace-merge-mpi.1 \
    doc/ranktrace-monitor.1 \
    doc/ranktrace-report.1 \
    doc/ranktrace-run.1 \
    doc/ranktrace-site.1 \
    doc/ranktrace-site.conf.5 \
    doc/ranktrace_begin.3

dist_doc_DATA = \
    doc/analysis.md \
    doc/architecture.md \
    doc/catalog.md \
    doc/counters.md \
    doc/diff.md \
    doc/faults.md \
    doc/findings.md \
    doc/hazards.md \
    doc/html.md \
    doc/html-report.png \
    doc/install.md \
    doc/internals.md \
    doc/jobs.md \
    doc/jobs-schema.md \
    doc/log-format.md \
    doc/machines.md \
    doc/merge.md \
    doc/metrics.md \
    doc/nodes.md \
    doc/performance.md \
    doc/planning.md \
    doc/report.md \
    doc/report-schema.md \
    doc/site.md \
    doc/size.md \
    doc/switching.md \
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
