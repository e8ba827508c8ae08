package memory

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	_ "unsafe" // for linkname
)

// fromCgroup is what memlimit.FromCgroup calls with the paths under /proc/self.
//
//go:linkname fromCgroup github.com/KimMachineGun/automemlimit/memlimit.fromCgroup
func fromCgroup(mountInfoPath, cgroupPath string) (uint64, error)

func TestTheContainersLimitIsDividedAmongRanks(t *testing.T) {
	const v1, v2 = "30 20 0:25 / ROOT rw - cgroup cgroup rw,memory", "30 20 0:25 / ROOT rw - cgroup2 cgroup2 rw"
	for name, c := range map[string]struct {
		files map[string]string
		want  int
	}{
		"v2":           {map[string]string{"mounts": v2, "cgroup": "0::/", "memory.max": "600000000"}, 300e6},
		"v2, a parent": {map[string]string{"mounts": v2, "cgroup": "0::/job/step", "job/memory.max": "400000000", "job/step/memory.max": "max"}, 200e6},
		"v2, none":     {map[string]string{"mounts": v2, "cgroup": "0::/", "memory.max": "max"}, 0},
		"v1": {map[string]string{"mounts": v1, "cgroup": "4:memory:/job", "job/memory.limit_in_bytes": "500000000",
			"job/memory.stat": "hierarchical_memory_limit 500000000"}, 250e6},
		"v1, none": {map[string]string{"mounts": v1, "cgroup": "4:memory:/", "memory.limit_in_bytes": "9223372036854771712",
			"memory.stat": "hierarchical_memory_limit 9223372036854771712"}, 0},
	} {
		root, original := t.TempDir(), containerLimit
		for file, text := range c.files {
			path := filepath.Join(root, file)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", root)+"\n"), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		containerLimit = func() (uint64, error) {
			return fromCgroup(filepath.Join(root, "mounts"), filepath.Join(root, "cgroup"))
		}
		limits, err := Limits(2, 0)
		containerLimit = original
		got := 0
		if at := slices.IndexFunc(limits, func(l Limit) bool { return strings.Contains(l.Of, "container") }); at >= 0 {
			got = limits[at].Total
		}
		if err != nil || got != c.want {
			t.Errorf("%s: each of two ranks gets %d (%v), want %d", name, got, err, c.want)
		}
	}
}
