package keras

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func FuzzShardsStayBesideTheirIndex(f *testing.F) {
	for _, seed := range []string{`{"weight_map": {"a": "a.h5", "b": ["a.h5", 1]}}`, `{"weight_map": {"a": "../a.h5"}}`, `{"weight_map": {"a": ".."}}`, `{`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		dir := filepath.Join(t.TempDir(), "inner")
		testkit.Must(t, os.Mkdir(dir, 0o777))
		for _, name := range []string{"m.weights.json", "a.h5", "../a.h5"} {
			testkit.Must(t, os.WriteFile(filepath.Join(dir, name), text, 0o666))
		}
		paths, _ := shardsOf(filepath.Join(dir, "m.weights.json"), true)
		for _, path := range paths {
			if filepath.Dir(path) != dir {
				t.Errorf("got the shard %s", path)
			}
		}
	})
}
