package tf

/*
#cgo CFLAGS: -std=gnu23
#cgo linux LDFLAGS: -ldl
#cgo darwin LDFLAGS: -ltensorflow_framework
#define _GNU_SOURCE
#include <dlfcn.h>

#include "tensorflow/c/c_api.h"

static bool library_says(const char *question) {
  bool (*ask)(void) = dlsym(RTLD_DEFAULT, question);
  return ask != 0 && ask();
}

static bool onednn_enabled(void) { return library_says("_ZN10tensorflow12IsMKLEnabledEv"); }
static bool cuda_enabled(void) { return library_says("_ZN10tensorflow19IsGoogleCudaEnabledEv"); }
static bool *shares_threads(void) { return dlsym(RTLD_DEFAULT, "_ZN10tensorflow11LocalDevice22use_global_threadpool_E"); }
*/
import "C"

import (
	"sync"

	graft "github.com/wamuir/graft/tensorflow"
)

// Version returns the version of the loaded TensorFlow library.
func Version() string { return graft.Version() }

// OneDNN reports whether the loaded library says that it uses its oneDNN kernels.
func OneDNN() bool { return bool(C.onednn_enabled()) }

// CUDA reports whether the loaded library is the GPU-enabled build.
func CUDA() bool { return bool(C.cuda_enabled()) }

// OpList returns the definitions of all the ops that the library knows, as a serialized OpList.
func OpList() []byte {
	buffer := C.TF_GetAllOpList()
	defer C.TF_DeleteBuffer(buffer)
	return C.GoBytes(buffer.data, C.int(buffer.length))
}

var startingSession sync.Mutex

// withOwnThreads gives the sessions that start inside it thread pools of their own. Otherwise the first
// session of a process, which may be a decoder with one thread, would fix the pool of all later ones.
// The C API has only an environment variable for this, so the library's switch is set, and put back.
func withOwnThreads(start func()) {
	startingSession.Lock()
	defer startingSession.Unlock()
	if shared := C.shares_threads(); shared != nil && *shared {
		*shared = false
		defer func() { *shared = true }()
	}
	start()
}
