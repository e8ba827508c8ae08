package tfgraph

/*
#cgo linux LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>

static bool library_says(const char *question) {
  bool (*ask)(void) = dlsym(RTLD_DEFAULT, question);
  return ask != 0 && ask();
}

static bool onednn_enabled(void) { return library_says("_ZN10tensorflow12IsMKLEnabledEv"); }
static bool cuda_enabled(void) { return library_says("_ZN10tensorflow19IsGoogleCudaEnabledEv"); }
*/
import "C"

import tf "github.com/wamuir/graft/tensorflow"

// Version returns the version of the loaded TensorFlow library.
func Version() string { return tf.Version() }

// OneDNN reports whether the loaded library says that it uses its oneDNN kernels.
func OneDNN() bool { return bool(C.onednn_enabled()) }

// CUDA reports whether the loaded library is the GPU-enabled build.
func CUDA() bool { return bool(C.cuda_enabled()) }
