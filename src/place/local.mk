noinst_LTLIBRARIES += librequest.la
librequest_la_SOURCES = src/place/request.c src/place/request.h

noinst_LTLIBRARIES += libplace.la
libplace_la_SOURCES = src/place/place.h src/place/choose.c src/place/explain.c src/place/rank.c src/place/rank.h
libplace_la_LIBADD = -lm
