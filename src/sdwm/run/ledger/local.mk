librun_la_SOURCES += \
	src/sdwm/run/ledger/halt.c src/sdwm/run/ledger/halt.h \
	src/sdwm/run/ledger/history.c src/sdwm/run/ledger/history.h \
	src/sdwm/run/ledger/joblog.c src/sdwm/run/ledger/joblog.h \
	src/sdwm/run/ledger/ledger.c src/sdwm/run/ledger/ledger.h \
	src/sdwm/run/ledger/live.c src/sdwm/run/ledger/live.h \
	src/sdwm/run/ledger/output.c src/sdwm/run/ledger/output.h \
	src/sdwm/run/ledger/progress.c src/sdwm/run/ledger/progress.h \
	src/sdwm/run/ledger/results.c src/sdwm/run/ledger/results.h \
	src/sdwm/run/ledger/spare.c src/sdwm/run/ledger/spare.h \
	src/sdwm/run/ledger/streams.c src/sdwm/run/ledger/streams.h
