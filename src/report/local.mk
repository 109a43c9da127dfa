noinst_LTLIBRARIES += libreport.la
libreport_la_SOURCES = src/report/report.h src/report/advice.c src/report/advice.h src/report/html.c \
	src/report/html.h src/report/html_parts.c src/report/html_timeline.c src/report/json.c src/report/json.h \
	src/report/load.c src/report/load.h src/report/rows.c src/report/rows.h src/report/save.c src/report/text.c \
	src/report/timeline.c src/report/timeline.h
libreport_la_LIBADD = $(JSON_LIBS) -lm

unit_tests += tests/unit/report_test
tests_unit_report_test_SOURCES = tests/unit/report_test.c tests/unit/scratch.h
tests_unit_report_test_LDADD = libreport.la libwire.la $(CMOCKA_LIBS)
