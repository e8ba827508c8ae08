package tf

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	corepb "github.com/wamuir/graft/tensorflow/core/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/proto"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/cuda"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// imagined describes a machine.
type imagined struct {
	gpus                int
	card, cuda          bool
	driverErr, startErr error
}

func (i imagined) machine() *machine {
	return &machine{
		gpus: func() ([]cuda.GPU, error) {
			return []cuda.GPU{{Name: "A", MemoryMB: 8}, {Number: 1, Name: "B", MemoryMB: 16}}[:i.gpus], i.driverErr
		},
		hasCard: func() bool { return i.card },
		hasCUDA: func() bool { return i.cuda },
		start:   func(*cuda.GPU) error { return i.startErr },
	}
}

func TestChoosingADevice(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	two, none := imagined{gpus: 2, card: true, cuda: true}, imagined{cuda: true, driverErr: cuda.ErrNoDriver}
	unstartable := imagined{gpus: 1, cuda: true, startErr: errors.New("no cuDNN")}
	for _, c := range []struct {
		on     imagined
		wanted config.Device
		turn   int
		want   string
	}{
		{two, "", 0, "gpu:0 (A, 8 MB) <nil>"},
		{two, "auto", 3, "gpu:1 (B, 16 MB) <nil>"},
		{two, "GPU:1", 0, "gpu:1 (B, 16 MB) <nil>"},
		{two, "cpu", 0, "cpu <nil>"},
		{two, "gpu:2", 0, "can see is gpu:1, got gpu:2"},
		{two, "gpu:-1", 0, "must be auto, cpu, gpu or gpu:N"},
		{two, "cpu:0", 0, "must be auto, cpu, gpu or gpu:N"},
		{none, "auto", 0, "cpu <nil>"},
		{none, "gpu", 0, "no NVIDIA GPU was found; it needs"},
		{imagined{card: true, driverErr: cuda.ErrNoDriver}, "gpu", 0, "has an NVIDIA card, but NVIDIA's driver (libcuda.so.1) is not installed"},
		{imagined{card: true, cuda: true}, "gpu", 0, `CUDA_VISIBLE_DEVICES is ""`},
		{imagined{gpus: 1}, "auto", 0, "cpu <nil>"},
		{imagined{gpus: 1}, "gpu", 0, "CPU-only TensorFlow; run `make build STAGHORN_GPU=1`"},
		{unstartable, "auto", 0, "cpu <nil>"},
		{unstartable, "gpu", 0, "cannot use gpu:0 (A, 8 MB): no cuDNN"},
	} {
		if got := fmt.Sprintln(c.on.machine().choose(c.wanted, c.turn)); !strings.Contains(got, c.want) {
			t.Errorf("%q on %+v gave %s, want %s", c.wanted, c.on, got, c.want)
		}
	}

	m := two.machine()
	first, _ := m.choose("gpu", 1)
	again, _ := m.choose("auto", 0)
	if _, err := m.choose("gpu:0", 0); again != first || err == nil {
		t.Errorf("after %v, auto gave %v, and another GPU gave %v", first, again, err)
	}
}

func TestASessionTakesNoGPUButItsOwn(t *testing.T) {
	settingsOn := func(device Device) *corepb.ConfigProto {
		options, err := SessionOptions{Device: device}.graft()
		testkit.Must(t, err)
		settings := &corepb.ConfigProto{}
		testkit.Must(t, proto.Unmarshal(options.Config, settings))
		return settings
	}
	if count, stated := settingsOn(Device{}).DeviceCount["GPU"]; !stated || count != 0 {
		t.Error("a session on the CPU may take GPUs")
	}
	if s := settingsOn(Device{&cuda.GPU{Number: 3}}); s.DeviceCount["GPU"] != 1 || !s.GpuOptions.AllowGrowth || s.GpuOptions.VisibleDeviceList != "3" {
		t.Errorf("a session on gpu:3 has %v", s)
	}
}
