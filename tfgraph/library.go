package tfgraph

/*
#cgo linux LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>

static bool onednn_enabled(void) {
  bool (*is_enabled)(void) = dlsym(RTLD_DEFAULT, "_ZN10tensorflow12IsMKLEnabledEv");
  return is_enabled != 0 && is_enabled();
}
*/
import "C"

import tf "github.com/wamuir/graft/tensorflow"

// Version returns the version of the loaded TensorFlow library.
func Version() string { return tf.Version() }

// OneDNN reports whether the loaded library says that it uses its oneDNN kernels.
func OneDNN() bool { return bool(C.onednn_enabled()) }

// Device is a processor that TensorFlow can use.
type Device struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Devices lists the processors that TensorFlow can use.
func Devices() ([]Device, error) {
	session, err := NewSession(NewGraph(), SessionOptions{Inline: true})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	found, err := session.raw.ListDevices()
	devices := make([]Device, len(found))
	for i, device := range found {
		devices[i] = Device{device.Name, device.Type}
	}
	return devices, err
}
