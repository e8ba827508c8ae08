package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestLaunched(t *testing.T) {
	for environment, want := range map[string]int{
		"":                       1,
		"SLURM_NTASKS=4":         1, // a batch script's own commands run once
		"SLURM_STEP_NUM_TASKS=4": 4,
		"PMI_SIZE=3":             3,
		"SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_SIZE=8": 8,
		"OMPI_COMM_WORLD_SIZE=8 STAGHORN_ALONE=1":       1,
	} {
		t.Run(environment, func(t *testing.T) {
			for setting := range strings.FieldsSeq(environment) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			if got := Launched(); got != want {
				t.Errorf("got %d, want %d", got, want)
			}
		})
	}
}

func TestRanksOnOneMachineDivideIt(t *testing.T) {
	members := []member{{"a", "0-7"}, {"b", "0-7"}, {"a", "8-15"}, {"b", "0-7"}}
	all := runtime.GOMAXPROCS(0)
	halved := max(1, min(all, runtime.NumCPU()/2))
	for rank, want := range [][3]int{{0, 2, all}, {0, 2, halved}, {1, 2, all}, {1, 2, halved}} {
		g := &Group{rank: rank, members: members}
		if turn, size := g.Local(); [3]int{turn, size, g.Threads()} != want {
			t.Errorf("rank %d is %d of %d with %d threads, want %v", rank, turn, size, g.Threads(), want)
		}
	}
}

// TestCollectives starts itself as three ranks.
func TestCollectives(t *testing.T) {
	if Library() == "" {
		t.Skip("built without MPI; `make test` installs it")
	}
	g, err := Join()
	testkit.Must(t, err)
	if g == nil {
		command := exec.CommandContext(t.Context(), "mpirun", "-n", "3", os.Args[0], "-test.run", t.Name(), "-test.timeout", "2m")
		command.Env = append(os.Environ(), testkit.MPIEnvironment...)
		if output, err := command.CombinedOutput(); err != nil || strings.Count(string(output), "PASS") != 3 {
			t.Errorf("%v: %s", err, output)
		}
		return
	}

	ramp := func(length, factor int) (values []float32) {
		for i := range length {
			values = append(values, float32(i%1001*factor))
		}
		return values
	}
	var arrays [][]float32
	for _, length := range []int{3, 2*sumChunk + 1, 0, packedBelow - 1, packedBelow} {
		arrays = append(arrays, ramp(length, g.Rank()+1))
	}
	testkit.Must(t, g.Sum(arrays...))
	for _, array := range arrays {
		testkit.Close(t, "sum", array, ramp(len(array), 1+2+3), 0)
	}
	if all, err := Gather(g, strings.Repeat("x", g.Rank())); err != nil || !slices.Equal(all, []string{"", "x", "xx"}) {
		t.Errorf("gathered %q, %v", all, err)
	}

	if err := g.Settle(g.Sum(ramp(1+g.Rank(), 1))); !strings.Contains(fmt.Sprint(err), "out of step") {
		t.Errorf("sums of different lengths gave %v", err)
	}
	err = errors.New("no room")
	if g.Rank() != 1 {
		err = g.SumFloat64([]float64{1})
	}
	if text := fmt.Sprint(g.Settle(err)); !strings.HasSuffix(text, "no room") || strings.HasPrefix(text, "rank 1, on ") == (g.Rank() == 1) {
		t.Errorf("rank %d heard %q", g.Rank(), text)
	}
	if anyone, err := g.Any(g.Rank() == 2); !anyone || err != nil {
		t.Errorf("after a settled failure, Any gave %v, %v", anyone, err)
	}
	if !t.Failed() {
		fmt.Println("PASS")
		testkit.Must(t, g.Exit())
	}
}
