noinst_LTLIBRARIES += libshare.la
libshare_la_SOURCES = src/share/groups.c src/share/groups.h src/share/judge.c src/share/judge.h \
	src/share/priority.c src/share/priority.h
libshare_la_LIBADD = -lm

pkglibexec_PROGRAMS += dwm-lift
dwm_lift_SOURCES = src/share/lift.c
dwm_lift_LDADD = libshare.la libprobetext.la

unit_tests += tests/unit/share_test
tests_unit_share_test_SOURCES = tests/unit/share_test.c tests/unit/scratch.h
tests_unit_share_test_LDADD = libshare.la libprobetext.la $(CMOCKA_LIBS)
