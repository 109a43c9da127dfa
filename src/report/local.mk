noinst_LTLIBRARIES += libreport.la
libreport_la_SOURCES = src/report/report.h src/report/advice.c src/report/advice.h \
	src/report/commands.c src/report/commands.h src/report/deliver.c src/report/filename.c src/report/filename.h src/report/html.c \
	src/report/html.h src/report/html_parts.c src/report/html_timeline.c src/report/json.c src/report/json.h \
	src/report/load.c src/report/load.h src/report/rows.c src/report/rows.h src/report/save.c src/report/text.c \
	src/report/html_resources.c src/report/resources.c src/report/resources.h src/report/round.c \
	src/report/delays.c src/report/delays.h src/report/judge.c src/report/judge.h src/report/judge_time.c \
	src/report/judge_waste.c src/report/rates.c src/report/rates.h src/report/verdict.c src/report/verdict.h \
	src/report/peaks.c src/report/peaks.h src/report/table.c src/report/table.h src/report/timeline.c src/report/timeline.h
libreport_la_LIBADD = $(JSON_LIBS) -lm

unit_tests += tests/unit/report_test tests/unit/advice_test tests/unit/timeline_test tests/unit/saved_test \
	tests/unit/verdict_test tests/unit/waste_test
tests_unit_report_test_SOURCES = tests/unit/report_test.c tests/unit/scratch.h
tests_unit_report_test_LDADD = libreport.la libwire.la $(CMOCKA_LIBS)
tests_unit_advice_test_SOURCES = tests/unit/advice_test.c tests/unit/unit.h
tests_unit_advice_test_LDADD = $(tests_unit_report_test_LDADD)
tests_unit_verdict_test_SOURCES = tests/unit/verdict_test.c tests/unit/made_run.h tests/unit/unit.h
tests_unit_verdict_test_LDADD = $(tests_unit_report_test_LDADD)
tests_unit_waste_test_SOURCES = tests/unit/waste_test.c tests/unit/made_run.h tests/unit/unit.h
tests_unit_waste_test_LDADD = $(tests_unit_report_test_LDADD)
tests_unit_timeline_test_SOURCES = tests/unit/timeline_test.c tests/unit/unit.h
tests_unit_timeline_test_LDADD = $(tests_unit_report_test_LDADD)
tests_unit_saved_test_SOURCES = tests/unit/saved_test.c tests/unit/scratch.h
tests_unit_saved_test_CPPFLAGS = $(AM_CPPFLAGS) -DREPORTS='"$(abs_top_srcdir)/tests/unit/reports"'
tests_unit_saved_test_LDADD = $(tests_unit_report_test_LDADD)
EXTRA_DIST += tests/unit/reports/version-1.json
