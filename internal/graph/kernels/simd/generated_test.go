package simd

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestAssemblyIsWhatTheGeneratorWrites(t *testing.T) {
	withoutCommand := func(text []byte) []byte { return text[bytes.IndexByte(text, '\n'):] }
	for _, set := range []Set{AVX2, AVX512} {
		stored, err := os.ReadFile(set.String() + "_amd64.s")
		testkit.Must(t, err)
		generated, err := exec.CommandContext(t.Context(), "go", "run", "./generate", fmt.Sprint("-lanes=", set.Lanes)).Output()
		testkit.Must(t, err)
		if !bytes.Equal(withoutCommand(stored), withoutCommand(generated)) {
			t.Errorf("the %v assembly is out of date; run go generate", set)
		}
	}
}
