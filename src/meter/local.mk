noinst_LTLIBRARIES += libmeter.la
libmeter_la_SOURCES = src/meter/meter.h
