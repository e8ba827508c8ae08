//go:build mpi

package cluster

/*
#cgo CFLAGS: -std=gnu23
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

// MPI's transports install signal handlers, and Go cannot run without its own.
static int start(int *rank, int *size) {
  static const int kept[] = {SIGHUP, SIGINT, SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGTERM};
  enum { count = sizeof kept / sizeof *kept };
  struct sigaction handlers[count];
  for (int i = 0; i < count; i++) sigaction(kept[i], nullptr, &handlers[i]);
  int provided, code = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  for (int i = 0; i < count; i++) sigaction(kept[i], &handlers[i], nullptr);
  if (code == MPI_SUCCESS) code = MPI_Comm_rank(MPI_COMM_WORLD, rank);
  if (code == MPI_SUCCESS) code = MPI_Comm_size(MPI_COMM_WORLD, size);
  return code;
}

// This is where ranks wait for one another. MPI's own wait would spin, on a processor that has the
// next batch to prepare; this one sleeps for a hundredth of the time that it has waited.
static int all_max(void *values, int count) {
  MPI_Request request;
  int done = 0, code = MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD, &request);
  for (double since = MPI_Wtime(); code == MPI_SUCCESS && !done;) {
    double waited = MPI_Wtime() - since;
    if (waited > 500e-6) usleep(waited < 0.2 ? waited * 1e4 : 2000);
    code = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  return code;
}

static int all_sum(void *values, int count, int bytes_each) {
  return MPI_Allreduce(MPI_IN_PLACE, values, count, bytes_each == 4 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static int all_gather(void *own, int bytes, void *all) {
  return MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD);
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// Library names the MPI that this program was built with, and is "" if there is none.
func Library() string {
	var text [C.MPI_MAX_LIBRARY_VERSION_STRING]C.char
	var length C.int
	C.MPI_Get_library_version(&text[0], &length)
	line, _, _ := strings.Cut(C.GoString(&text[0]), "\n")
	name, _, _ := strings.Cut(line, ",")
	return strings.Join(strings.Fields(name), " ")
}

// MPI is called from one thread alone, which every implementation allows.
var calls, codes = make(chan func() C.int), make(chan C.int)

func call(function func() C.int) error {
	calls <- function
	if code := <-codes; code != C.MPI_SUCCESS {
		return fmt.Errorf("MPI failed with the error code %d", code)
	}
	return nil
}

func start() (rank, size int, err error) {
	go func() {
		runtime.LockOSThread()
		for function := range calls {
			codes <- function()
		}
	}()
	var own, all C.int
	err = call(func() C.int { return C.start(&own, &all) })
	return int(own), int(all), err
}

func stop() error { return call(func() C.int { return C.MPI_Finalize() }) }

func exit() error { return call(func() C.int { C.exit(0); return 0 }) }

func dataOf[T any](values []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }

func allMax(values []int64) error {
	return call(func() C.int { return C.all_max(dataOf(values), C.int(len(values))) })
}

func allSum[T float32 | float64](values []T) error {
	return call(func() C.int { return C.all_sum(dataOf(values), C.int(len(values)), C.int(unsafe.Sizeof(T(0)))) })
}

// allGather returns each rank's bytes, with zeros after them up to the length of the longest.
func allGather(own []byte, ranks int) ([][]byte, error) {
	longest := []int64{int64(max(1, len(own)))}
	if err := allMax(longest); err != nil {
		return nil, err
	}
	padded, all := make([]byte, longest[0]), make([]byte, int(longest[0])*ranks)
	copy(padded, own)
	err := call(func() C.int { return C.all_gather(dataOf(padded), C.int(len(padded)), dataOf(all)) })
	return slices.Collect(slices.Chunk(all, len(padded))), err
}
