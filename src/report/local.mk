noinst_LTLIBRARIES += libreport.la
libreport_la_SOURCES = src/report/report.h src/report/html.c src/report/json.c src/report/json.h \
	src/report/rows.c src/report/rows.h src/report/save.c src/report/text.c
libreport_la_LIBADD = $(JSON_LIBS) -lm

unit_tests += tests/unit/report_test
tests_unit_report_test_SOURCES = tests/unit/report_test.c tests/unit/scratch.h
tests_unit_report_test_LDADD = libreport.la libwire.la $(CMOCKA_LIBS)
