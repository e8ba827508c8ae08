package main

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/staghorn-ml/staghorn/internal/shapes"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/training/cluster"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"staghorn": main}) }

// TestScripts runs the command as a user would. In a script, `shapes DIR N` draws N images of 24
// pixels into each of four class folders, `sets DIR N` draws N with any of three labels and a labels.csv,
// $EXAMPLES is the examples folder, and $DATA holds the real
// data sets where the condition [data] holds. The condition [mpi] holds in a build with MPI.
func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	testkit.Must(t, err)
	data := os.Getenv("STAGHORN_TEST_DATA")
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("DATA", data)
			env.Setenv("XDG_CACHE_HOME", t.TempDir())
			env.Setenv("CUDA_VISIBLE_DEVICES", "") // the scripts compare bits, which a GPU does not repeat
			env.Vars = append(env.Vars, testkit.MPIEnvironment...)
			return nil
		},
		Condition: func(name string) (bool, error) {
			return name == "data" && data != "" || name == "mpi" && cluster.Library() != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sets": func(script *testscript.TestScript, _ bool, args []string) {
				count, err := strconv.Atoi(args[1])
				script.Check(err)
				script.Check(shapes.DrawSets(script.MkAbs(args[0]), count, 24, uint64(len(args[0]))))
			},
			"shapes": func(script *testscript.TestScript, _ bool, args []string) {
				count, err := strconv.Atoi(args[1])
				script.Check(err)
				script.Check(shapes.Draw(script.MkAbs(args[0]), count, 24, uint64(len(args[0]))))
			},
		},
	})
}
