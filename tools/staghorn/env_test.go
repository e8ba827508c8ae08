package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestEnvironmentFollowsALinkToTheInstalledTree(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	installed := func(name string) string {
		testkit.Must(t, os.MkdirAll(filepath.Join(folder, name, "lib/staghorn/include"), 0o755))
		testkit.Must(t, os.MkdirAll(filepath.Join(folder, name, "bin/staghorn"), 0o755))
		link := filepath.Join(t.TempDir(), "staghorn")
		testkit.Must(t, os.Symlink(filepath.Join(folder, name, "bin/staghorn"), link))
		return link
	}
	variables, err := buildEnvironment(installed("my tools"))
	testkit.Must(t, err)
	root := folder + "/my tools/lib/staghorn"
	if want := `"-L` + root + `/link" "-Wl,-rpath,` + root + `/lib"`; variables["CGO_LDFLAGS"] != want {
		t.Errorf("got %s, want %s", variables["CGO_LDFLAGS"], want)
	}
	if got := variables["TF_ENABLE_ONEDNN_OPTS"]; (got == "1") != (runtime.GOARCH == "amd64") {
		t.Errorf("TF_ENABLE_ONEDNN_OPTS is %q on %s", got, runtime.GOARCH)
	}
	if _, err := buildEnvironment(installed("a,b")); err == nil || !strings.Contains(err.Error(), "a comma") {
		t.Errorf("a comma in the path gave %v", err)
	}
}
