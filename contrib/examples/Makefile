# SPDX-License-Identifier: MIT
# Builds each kernel K as K, with DWM, and as K-seq and K-mpi. "make -f .../Makefile" builds in another folder.
here := $(dir $(lastword $(MAKEFILE_LIST)))
vpath %.c $(here)

kernels = mandelbrot matmul queens uts tsp
MPICC = mpicc
CFLAGS = -O3 -Wall
# Fused multiplications would change the answers from one machine to the next.
exact = -ffp-contract=off
dwm = $(shell pkg-config --cflags --libs dwm) -Wl,-rpath,$(shell pkg-config --variable=libdir dwm)
libs = -lm

all: dwm seq mpi
dwm: $(kernels) tsp-random
seq: $(kernels:=-seq) tsp-random
mpi: $(kernels:=-mpi) tsp-random
# Not part of "all", since it needs OpenCL.
hybrid: collatz collatz-seq

$(kernels): %: %.c %.o input.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(dwm) $(libs)

collatz: hybrid/collatz.c hybrid/device.c collatz.o input.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(dwm) -lOpenCL

$(kernels:=-seq) collatz-seq: %-seq: seq/%.c %.o input.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libs)

$(kernels:=-mpi): %-mpi: mpi/%.c %.o input.o
	$(MPICC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libs)

tsp-random: tsp-random.c input.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

%.o: $(here)compute/%.c $(wildcard $(here)compute/*.h)
	$(CC) $(CFLAGS) $(exact) -c -o $@ $<

%.o: $(here)mpi/%.c $(wildcard $(here)compute/*.h $(here)mpi/*.h)
	$(MPICC) $(CFLAGS) -c -o $@ $<

tsp tsp-seq tsp-mpi: tsplib.o metrics.o tour.o
uts uts-seq uts-mpi: libs += -lnettle
uts-seq tsp-seq: stack.o
uts-mpi tsp-mpi: stack.o stealing.o
mandelbrot-mpi matmul-mpi queens-mpi: guided.o

clean:
	$(RM) $(kernels) $(kernels:=-seq) $(kernels:=-mpi) tsp-random collatz collatz-seq *.o

.PHONY: all dwm seq mpi hybrid clean
