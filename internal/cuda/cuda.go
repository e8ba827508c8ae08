// Package cuda finds the machine's NVIDIA cards without starting TensorFlow on them.
package cuda

/*
#cgo CFLAGS: -std=gnu23
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

// These call functions of the CUDA driver's API, each of which returns 0 or an error code.
static int call_init(void *f) { return ((int (*)(unsigned))f)(0); }
static int call_count(void *f, int *count) { return ((int (*)(int *))f)(count); }
static int call_device(void *f, int *device, int number) { return ((int (*)(int *, int))f)(device, number); }
static int call_name(void *f, char *name, int room, int device) { return ((int (*)(char *, int, int))f)(name, room, device); }
static int call_memory(void *f, size_t *bytes, int device) { return ((int (*)(size_t *, int))f)(bytes, device); }
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unsafe"
)

// GPU is a card that NVIDIA's driver shows to this process.
type GPU struct {
	Number   int // the N of gpu:N
	Name     string
	MemoryMB int
}

const (
	cudaDriver   = "libcuda.so.1"
	cudaNoDevice = 100 // CUDA_ERROR_NO_DEVICE
)

// ErrNoDriver is the error of [List] on a machine without NVIDIA's driver.
var ErrNoDriver = errors.New("NVIDIA's driver (" + cudaDriver + ") is not installed")

// List asks the driver. TensorFlow's C API lists only the GPUs that it has started, which takes
// memory on each.
func List() ([]GPU, error) { return listGPUs(cudaDriver) }

func listGPUs(driver string) ([]GPU, error) {
	path := C.CString(driver)
	defer C.free(unsafe.Pointer(path))
	library := C.dlopen(path, C.RTLD_LAZY) // it stays loaded, as a started driver must
	if library == nil {
		return nil, ErrNoDriver
	}
	var functions []unsafe.Pointer
	for _, name := range []string{"cuInit", "cuDeviceGetCount", "cuDeviceGet", "cuDeviceGetName", "cuDeviceTotalMem_v2"} {
		symbol := C.CString(name)
		function := C.dlsym(library, symbol)
		C.free(unsafe.Pointer(symbol))
		if function == nil {
			return nil, fmt.Errorf("NVIDIA's driver has no %s; reinstall it", name)
		}
		functions = append(functions, function)
	}
	var count C.int
	code := C.call_init(functions[0])
	if code == 0 {
		code = C.call_count(functions[1], &count)
	}
	var gpus []GPU
	for number := 0; code == 0 && number < int(count); number++ {
		var device C.int
		var name [256]C.char
		var bytes C.size_t
		code = cmp.Or(C.call_device(functions[2], &device, C.int(number)),
			C.call_name(functions[3], &name[0], C.int(len(name)-1), device), C.call_memory(functions[4], &bytes, device))
		gpus = append(gpus, GPU{number, C.GoString(&name[0]), int(bytes >> 20)})
	}
	if code != 0 && code != cudaNoDevice {
		return nil, fmt.Errorf("NVIDIA's driver fails with the CUDA error %d; see whether nvidia-smi works, and restart after a driver update", code)
	}
	return gpus, nil
}

// HasCard looks through Linux's folder of PCI devices, which lists a card also without its driver.
func HasCard() bool { return hasNVIDIACard(os.DirFS("/sys/bus/pci/devices")) }

func hasNVIDIACard(pci fs.FS) bool {
	const nvidia, displayController = "0x10de", "0x03"
	starts := func(path, prefix string) bool {
		text, _ := fs.ReadFile(pci, path)
		return strings.HasPrefix(string(text), prefix)
	}
	slots, _ := fs.ReadDir(pci, ".")
	for _, slot := range slots {
		if starts(slot.Name()+"/vendor", nvidia) && starts(slot.Name()+"/class", displayController) {
			return true
		}
	}
	return false
}
