noinst_LTLIBRARIES += liboverlay.la
liboverlay_la_SOURCES = \
	src/overlay/branches.c src/overlay/branches.h \
	src/overlay/buffer.c src/overlay/buffer.h \
	src/overlay/caps.c src/overlay/caps.h \
	src/overlay/clients.c src/overlay/clients.h \
	src/overlay/credit.c src/overlay/credit.h \
	src/overlay/dial.c src/overlay/dial.h \
	src/overlay/gate.c src/overlay/gate.h \
	src/overlay/handshake.c src/overlay/handshake.h \
	src/overlay/journal.c src/overlay/journal.h \
	src/overlay/link.c src/overlay/link.h \
	src/overlay/local.c src/overlay/local.h \
	src/overlay/messages.h \
	src/overlay/need.h \
	src/overlay/node.c src/overlay/node.h \
	src/overlay/parcel.c src/overlay/parcel.h \
	src/overlay/reactor.c src/overlay/reactor.h \
	src/overlay/root.c src/overlay/root.h \
	src/overlay/route.h \
	src/overlay/seal.c src/overlay/seal.h \
	src/overlay/shape.c src/overlay/shape.h \
	src/overlay/silence.h \
	src/overlay/socket.c src/overlay/socket.h \
	src/overlay/tree.c src/overlay/tree.h \
	src/overlay/tunnels.c src/overlay/tunnels.h \
	src/overlay/uplink.c src/overlay/uplink.h
liboverlay_la_LIBADD = libcast.la $(EVENT_LIBS) $(SODIUM_LIBS) -lm
