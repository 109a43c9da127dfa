noinst_LTLIBRARIES += libreport.la
libreport_la_SOURCES = src/report/report.h src/report/html.c src/report/json.c src/report/json.h \
	src/report/rows.c src/report/rows.h src/report/save.c src/report/text.c
libreport_la_LIBADD = $(JSON_LIBS) -lm
