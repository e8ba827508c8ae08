package checks

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// The environment's libheif loads a codec, which loads one more library, whose licence varies.
func TestNoLibraryUnderTheGPLIsBundled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("libraries are bundled on Linux alone")
	}
	environment := t.TempDir()
	for _, folder := range []string{"lib", "conda-meta", "include/libheif", "info/licenses"} {
		testkit.Must(t, os.MkdirAll(filepath.Join(environment, folder), 0o777))
	}
	describe := func(name, licence string) {
		text, err := json.Marshal(map[string]any{"name": name, "version": "1", "build": "0", "license": licence,
			"files": []string{"lib/" + name}, "extracted_package_dir": environment})
		testkit.Must(t, err)
		testkit.Must(t, os.WriteFile(filepath.Join(environment, "conda-meta", name+".json"), text, 0o666))
	}
	for _, names := range [][]string{{"libtiff.so.6"}, {"liblast.so"}, {"libcodec.so", "liblast.so"}, {"libheif.so.1", "libcodec.so"}} {
		compile := exec.Command("cc", append(append([]string{"-shared", "-Wl,--no-as-needed", "-o"}, names...), "-x", "c", os.DevNull)...)
		compile.Dir = filepath.Join(environment, "lib")
		if output, err := compile.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		describe(names[0], "MIT")
	}
	for licence, allowed := range map[string]bool{"LGPL-3.0-or-later": true, "BSD-3-Clause OR GPL-2.0-only": true,
		"GPL-3.0-only WITH GCC-exception-3.1": true, "GPL-2.0-or-later": false, "MIT AND AGPL-3.0-only": false} {
		describe("liblast.so", licence)
		bundle := t.TempDir()
		output, err := exec.Command("python3", "../setup/take_image_libraries.py", environment, bundle).CombinedOutput()
		_, missing := os.Stat(filepath.Join(bundle, "lib", "liblast.so"))
		if allowed != (err == nil) || allowed != (missing == nil) || !allowed && !strings.Contains(string(output), "liblast.so is under "+licence) {
			t.Errorf("%s: got %v and %s", licence, err, output)
		}
	}
}
