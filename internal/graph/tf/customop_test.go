package tf

import (
	"slices"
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

func TestLargeOutputsAreRecycledOnceNothingHoldsThem(t *testing.T) {
	g := NewGraph()
	level := g.Placeholder("level", Float)
	filled := g.GoOp("fill", 1, func(in [][]float32, allocate Allocate) error {
		out, err := allocate([]int{leastRecycled})
		if err == nil {
			copy(out[0], slices.Repeat(in[0], leastRecycled))
		}
		return err
	}, level)
	session := start(t, g)
	run := func(value float32) *Tensor {
		results, err := session.Run([]Feed{{level, floats(t, []float32{value})}}, filled)
		testkit.Must(t, err)
		return results[0]
	}
	kept, dropped := run(1), run(2)
	place := &dropped.Floats()[0]
	dropped.Free()
	last := run(3)
	if &last.Floats()[0] != place {
		t.Error("the memory of a freed result was not used again")
	}
	last.Free()
	testkit.Must(t, session.Close())
	if values := kept.Floats(); slices.Min(values) != 1 || slices.Max(values) != 1 {
		t.Error("a result changed while it was held")
	}
	if kept.Free(); len(g.outputs.slabs) > 0 {
		t.Error("memory outlives the session and its results")
	}
}
