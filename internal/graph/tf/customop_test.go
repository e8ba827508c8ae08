package tf

import (
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestAPanicInAGoOpFailsOneRun(t *testing.T) {
	g := NewGraph()
	index := g.Placeholder("index", Float)
	picked := g.GoOp("pick", 1, func(in [][]float32, allocate Allocate) error {
		out, err := allocate([]int{1})
		if err == nil {
			out[0][0] = []float32{7}[int(in[0][0])]
		}
		return err
	}, index)
	session := start(t, g)
	if _, err := session.RunFloats([]Feed{{index, floats(t, []float32{5})}}, picked); err == nil || !strings.Contains(err.Error(), "index out of range") {
		t.Errorf("got %v, want the panic as an error", err)
	}
	got, err := session.RunFloats([]Feed{{index, floats(t, []float32{0})}}, picked)
	testkit.Must(t, err)
	if got[0][0] != 7 {
		t.Errorf("the next run gives %v, want 7", got)
	}
}
