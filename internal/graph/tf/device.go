package tf

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	graft "github.com/wamuir/graft/tensorflow"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/cuda"
)

// Device is where a session computes. The zero value is the CPU; [ChooseDevice] gives the others.
type Device struct{ gpu *cuda.GPU }

// IsGPU reports whether the device is not the CPU.
func (d Device) IsGPU() bool { return d.gpu != nil }

// Setting returns what chooses this same device again.
func (d Device) Setting() config.Device {
	if d.gpu == nil {
		return config.DeviceCPU
	}
	return config.Device(fmt.Sprint(config.DeviceGPU, ":", d.gpu.Number))
}

func (d Device) String() string {
	if d.gpu == nil {
		return string(d.Setting())
	}
	return fmt.Sprintf("%s (%s, %d MB)", d.Setting(), d.gpu.Name, d.gpu.MemoryMB)
}

// ErrNoGPU is wrapped by the error for a GPU that is asked for on a machine that has none.
var ErrNoGPU = errors.New("no NVIDIA GPU was found")

// machine is what decides whether a GPU can be used.
type machine struct {
	gpus    func() ([]cuda.GPU, error)
	hasCard func() bool
	hasCUDA func() bool // of the TensorFlow library
	start   func(*cuda.GPU) error

	choosing sync.Mutex
	// TensorFlow fixes what its first GPU is for the life of the process.
	started *cuda.GPU
}

var thisMachine = &machine{
	gpus:    sync.OnceValues(cuda.List),
	hasCard: cuda.HasCard,
	hasCUDA: CUDA,
	start:   startGPU,
}

// GPUs lists the cards that NVIDIA's driver shows, whether or not TensorFlow can use them.
func GPUs() []cuda.GPU {
	gpus, _ := thisMachine.gpus() // ChooseDevice tells why there are none
	return slices.Clone(gpus)
}

// ChooseDevice returns the device that a setting means. Auto is a GPU if one can be used. Asking for
// one that cannot is an error that says what is missing.
//
// rank is the process's number among those that share the machine: without an N they take the GPUs in
// turn. A process uses one GPU at most.
func ChooseDevice(wanted config.Device, rank int) (Device, error) {
	return thisMachine.choose(wanted, rank)
}

func (m *machine) choose(wanted config.Device, rank int) (Device, error) {
	kind, number, err := wanted.Parse()
	if err != nil {
		return Device{}, fmt.Errorf("the device %w", err)
	}
	if kind == config.DeviceCPU || kind == config.DeviceAuto && !m.hasCUDA() {
		return Device{}, nil
	}
	gpu, err := m.take(number, rank)
	if kind == config.DeviceAuto {
		err = nil
	}
	return Device{gpu}, err
}

// take starts the GPU of a number, or for -1 the one that falls to the rank.
func (m *machine) take(number, rank int) (*cuda.GPU, error) {
	m.choosing.Lock()
	defer m.choosing.Unlock()
	gpus, err := m.gpus()
	switch {
	case len(gpus) == 0:
		return nil, m.explainAbsence(err)
	case !m.hasCUDA():
		return nil, fmt.Errorf("this machine has a GPU (%s), but Staghorn was built on the CPU-only TensorFlow; run `make build STAGHORN_GPU=1`", gpus[0].Name)
	case number >= len(gpus):
		return nil, fmt.Errorf("the last GPU that this process can see is gpu:%d, got gpu:%d", len(gpus)-1, number)
	case m.started != nil && (number < 0 || number == m.started.Number):
		return m.started, nil
	case m.started != nil:
		return nil, fmt.Errorf("a process uses one GPU, and this one has gpu:%d, got gpu:%d", m.started.Number, number)
	case number < 0:
		number = rank % len(gpus)
	}
	if err := m.start(&gpus[number]); err != nil {
		return nil, fmt.Errorf("TensorFlow cannot use %v: %w", Device{&gpus[number]}, err)
	}
	m.started = &gpus[number]
	return m.started, nil
}

// explainAbsence says why the driver, which failed with listErr or not at all, shows no GPU.
func (m *machine) explainAbsence(listErr error) error {
	visible, limited := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	switch {
	case !m.hasCard() && (listErr != nil || !limited):
		return fmt.Errorf("%w; it needs the card, NVIDIA's driver, and Staghorn built with `make build STAGHORN_GPU=1`", ErrNoGPU)
	case errors.Is(listErr, cuda.ErrNoDriver):
		return fmt.Errorf("this machine has an NVIDIA card, but %w; install it (in a container, run with --gpus all), then run `make build` again", listErr)
	case listErr != nil:
		return listErr
	case limited:
		return fmt.Errorf("CUDA_VISIBLE_DEVICES is %q, which hides every GPU; unset it, or under Slurm ask for one with --gpus-per-task=1", visible)
	}
	return errors.New("this machine has an NVIDIA card, but its driver shows none to this process; under Slurm, ask for one with --gpus-per-task=1")
}

// startGPU opens a session on a GPU. Where a CUDA library is missing, TensorFlow only logs that, and
// leaves the GPU out.
func startGPU(gpu *cuda.GPU) error {
	session, err := NewSession(NewGraph(), SessionOptions{Threads: 1, Device: Device{gpu}})
	if err != nil {
		return err
	}
	defer session.Close()
	devices, err := session.raw.ListDevices()
	if err == nil && !slices.ContainsFunc(devices, func(d graft.Device) bool { return d.Type == "GPU" }) {
		return errors.New("a CUDA library is missing, or the card is too old; `make build STAGHORN_GPU=1` installs the libraries, " +
			"and `TF_CPP_MIN_LOG_LEVEL=0 staghorn doctor` shows TensorFlow's reason")
	}
	return err
}
