noinst_LTLIBRARIES += librequest.la
librequest_la_SOURCES = src/place/request.c src/place/request.h
