// Package testdevice chooses the device on which tests run.
package testdevice

import (
	"cmp"
	"os"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// UnderTest is the CPU, unless STAGHORN_TEST_DEVICE names another, as `make test-gpu` does.
func UnderTest(t *testing.T) tf.Device {
	t.Helper()
	device, err := tf.ChooseDevice(cmp.Or(config.Device(os.Getenv("STAGHORN_TEST_DEVICE")), config.DeviceCPU), 0)
	testkit.Must(t, err)
	return device
}
