package tf

import (
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/testkit"
	graft "github.com/wamuir/graft/tensorflow"
)

func start(t *testing.T, g *Graph) *Session {
	t.Helper()
	session, err := NewSession(g, SessionOptions{})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, session.Close()) })
	return session
}

func floats(t *testing.T, values []float32, shape ...int) *Tensor {
	t.Helper()
	tensor, err := TensorOf(values, shape...)
	testkit.Must(t, err)
	t.Cleanup(tensor.Free)
	return tensor
}

func TestTensorMirrorsGrafts(t *testing.T) {
	theirs, ours := reflect.TypeFor[graft.Tensor](), reflect.TypeFor[Tensor]()
	for i := range theirs.NumField() {
		a, b := theirs.Field(i), ours.Field(i)
		if a.Name != b.Name || a.Offset != b.Offset || a.Type.Kind() != b.Type.Kind() {
			t.Errorf("field %d: graft has %+v, Tensor has %+v", i, a, b)
		}
	}
}

func TestLibraryLoadsSilentlyWithOneDNN(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("oneDNN is turned on for x86-64 only")
	}
	if want := os.Getenv("WANT_ONEDNN"); want != "" {
		_, err := NewSession(NewGraph(), SessionOptions{})
		testkit.Must(t, err)
		if OneDNN() != (want == "on") {
			t.Fatalf("oneDNN is %v, want %s", OneDNN(), want)
		}
		return
	}
	for _, environment := range [][]string{{"WANT_ONEDNN=on"}, {"WANT_ONEDNN=on", "TF_CPP_MIN_LOG_LEVEL=2"}, {"WANT_ONEDNN=off", "TF_ENABLE_ONEDNN_OPTS=0"}} {
		command := exec.Command(os.Args[0], "-test.run", t.Name())
		command.Env = environment
		if output, err := command.CombinedOutput(); err != nil || string(output) != "PASS\n" {
			t.Errorf("with %v: %v, printed %q", environment, err, output)
		}
	}
}

func TestFeedsThatWouldAbortAreErrors(t *testing.T) {
	g := NewGraph()
	x := g.Placeholder("x", Float, -1, 2, 2, 1)
	y := g.Op("Conv2D", Attrs{"strides": []int{1, 1, 1, 1}, "padding": "VALID"}, x, Const(g, []float32{2}, 1, 1, 1, 1))
	gradient := g.Gradients(y, y, x)
	session := start(t, g)

	freed := floats(t, make([]float32, 4), 1, 2, 2, 1)
	freed.Free()
	whole, err := TensorOf(make([]int32, 4), 1, 2, 2, 1)
	testkit.Must(t, err)
	defer whole.Free()
	for want, tensor := range map[string]*Tensor{
		"got [2 2 1]":        floats(t, make([]float32, 4), 2, 2, 1),
		"got [1 2 2 2]":      floats(t, make([]float32, 8), 1, 2, 2, 2),
		"at least one value": floats(t, nil, 0, 2, 2, 1),
		"not freed":          freed,
		"got type 3":         whole,
	} {
		if _, err := session.Run([]Feed{{x, tensor}}, gradient); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	got, err := session.RunFloats([]Feed{{x, floats(t, []float32{1, 2, 3, 4}, 1, 2, 2, 1)}}, gradient)
	testkit.Must(t, err)
	testkit.Close(t, "gradient", got[0], []float32{4, 8, 12, 16}, 0)

	if _, err := NewTensor[float32](1<<40, 1<<40); err == nil {
		t.Error("a tensor past int64 elements was allocated")
	}
}

func TestResultsAndVariablesShareNothingWithFeeds(t *testing.T) {
	g := NewGraph()
	x := g.Placeholder("x", Float, 2)
	reshaped, variable := g.Reshape(x, 1, 2), g.Variable("a name: odd", 2)
	session := start(t, g)

	values := []float32{1, 2}
	fed := floats(t, values, 2)
	results, err := session.Run([]Feed{{x, fed}}, []Value{reshaped})
	testkit.Must(t, err)
	defer Free(results...)
	testkit.Must(t, session.Assign([]*Variable{variable}, [][]float32{values}))
	clear(fed.Floats())
	clear(values)
	stored, err := session.Read([]*Variable{variable})
	testkit.Must(t, err)
	testkit.Close(t, "result", results[0].Floats(), []float32{1, 2}, 0)
	testkit.Close(t, "variable", stored[0], []float32{1, 2}, 0)
}

func TestStringsRoundTrip(t *testing.T) {
	g := NewGraph()
	x := g.Placeholder("x", String, 2)
	y := g.Op("Identity", nil, x)
	want := []string{"a\x00b", strings.Repeat("long", 100)}
	fed, err := StringTensor(want, 2)
	testkit.Must(t, err)
	results, err := start(t, g).Run([]Feed{{x, fed}}, []Value{y})
	testkit.Must(t, err)
	defer Free(results...)
	fed.Free()
	if got := results[0].Strings(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFirstGraphErrorSticks(t *testing.T) {
	g := NewGraph()
	bad := g.Op("MatMul", nil, g.Scalar(1), g.Scalar(2))
	g.Gradients(g.Add(bad, bad), bad, bad)
	if _, err := NewSession(g, SessionOptions{}); err == nil || !strings.Contains(err.Error(), "op MatMul") {
		t.Errorf("got %v", err)
	}
}
