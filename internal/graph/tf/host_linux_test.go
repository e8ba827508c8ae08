package tf

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestEachSessionHasItsOwnThreads(t *testing.T) {
	threads := func() int {
		names, err := filepath.Glob("/proc/self/task/*/comm")
		testkit.Must(t, err)
		return len(names)
	}
	decoder, err := NewSession(NewGraph(), SessionOptions{Inline: true})
	testkit.Must(t, err)
	defer decoder.Close()
	before := threads()
	session, err := NewSession(NewGraph(), SessionOptions{Threads: 40})
	testkit.Must(t, err)
	defer session.Close()
	if started := threads() - before; started < 40 {
		t.Errorf("a session for 40 threads started %d, after one for a single thread", started)
	}
}

func TestNoLibraryPackageImportsTheStartupDefaults(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "./config/...", "./tfgraph/...", "./preprocessing/...", "./savedmodels/...", "./training/...", "./examples/...")
	list.Dir = "../../.."
	packages, err := list.Output()
	testkit.Must(t, err)
	if !bytes.Contains(packages, []byte("staghorn/tfgraph\n")) || bytes.Contains(packages, []byte("staghorn/internal/startup")) {
		t.Errorf("the library's packages must not depend on internal/startup, which replaces getenv; they are\n%s", packages)
	}
}
