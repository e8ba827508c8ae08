package cuda

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// standInDriver has the signatures of cuda.h. Its handles differ from the cards' numbers.
const standInDriver = `
#include <stdio.h>
int cuInit(unsigned flags) { return INIT + flags; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = 10 + ordinal; return 0; }
int cuDeviceGetName(char *name, int room, int device) { snprintf(name, room, "Card %d", device); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = (size_t)device << 30; return 0; }
`

func TestListingGPUsThroughAStandInDriver(t *testing.T) {
	list := func(initCode int) ([]GPU, error) {
		path := filepath.Join(t.TempDir(), "driver.so")
		compile := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", fmt.Sprint("-DINIT=", initCode), "-o", path, "-x", "c", "-")
		compile.Stdin, compile.Stderr = strings.NewReader(standInDriver), os.Stderr
		testkit.Must(t, compile.Run())
		return listGPUs(path)
	}
	if gpus, err := list(0); err != nil || !slices.Equal(gpus, []GPU{{0, "Card 10", 10 << 10}, {1, "Card 11", 11 << 10}}) {
		t.Errorf("got %v, %v", gpus, err)
	}
	if gpus, err := list(cudaNoDevice); gpus != nil || err != nil {
		t.Errorf("without cards, got %v, %v", gpus, err)
	}
	if _, err := list(803); !strings.Contains(fmt.Sprint(err), "CUDA error 803") {
		t.Errorf("a failing driver gave %v", err)
	}
	if _, err := listGPUs(filepath.Join(t.TempDir(), "absent.so")); !errors.Is(err, ErrNoDriver) {
		t.Errorf("no driver gave %v", err)
	}
}

func TestFindingACardWithoutItsDriver(t *testing.T) {
	pci := fstest.MapFS{"a/vendor": {Data: []byte("0x8086\n")}, "a/class": {Data: []byte("0x030000\n")},
		"b/vendor": {Data: []byte("0x10de\n")}, "b/class": {Data: []byte("0x040300\n")}}
	before := hasNVIDIACard(pci)
	if pci["b/class"].Data = []byte("0x030200\n"); before || !hasNVIDIACard(pci) {
		t.Error("only NVIDIA's display controllers are cards")
	}
}
