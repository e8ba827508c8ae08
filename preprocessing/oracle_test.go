package preprocessing

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// question is a call of a function in testdata/oracle.py.
type question struct {
	Function string
	Pixels   *Pixels
	Args     config.Args
}

func (q question) String() string {
	if q.Pixels == nil {
		return fmt.Sprint(q.Function, q.Args)
	}
	return fmt.Sprintf("%s %v of %dx%dx%d", q.Function, q.Args, q.Pixels.Height, q.Pixels.Width, q.Pixels.Channels)
}

// answer has either Data or Floats.
type answer struct {
	Pixels
	Floats []byte
}

func (a answer) values() []float32 {
	if a.Floats == nil {
		return floatsOf(&a.Pixels)
	}
	values := make([]float32, len(a.Floats)/4)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(a.Floats[4*i:]))
	}
	return values
}

func ask(t *testing.T, questions []question) []answer {
	t.Helper()
	var answers []answer
	testkit.Python(t, "testdata/oracle.py", questions, &answers)
	if len(answers) != len(questions) {
		t.Fatalf("got %d answers to %d questions", len(answers), len(questions))
	}
	return answers
}

// comparisons collects results, to hold them all to the oracle in one run of Python.
type comparisons struct {
	questions  []question
	got        [][]float32
	tolerances []float64
}

func (c *comparisons) add(q question, got []float32, tolerance float64) {
	c.questions, c.got, c.tolerances = append(c.questions, q), append(c.got, got), append(c.tolerances, tolerance)
}

func (c *comparisons) check(t *testing.T) {
	t.Helper()
	for i, want := range ask(t, c.questions) {
		if gap := largestGap(c.got[i], want.values()); !(gap <= c.tolerances[i]) {
			t.Errorf("%v: differs by %g, want at most %g", c.questions[i], gap, c.tolerances[i])
		}
	}
}

func largestGap[T uint8 | float32](got, want []T) (gap float64) {
	if len(got) != len(want) {
		return math.Inf(1)
	}
	for i := range got {
		gap = max(gap, math.Abs(float64(got[i])-float64(want[i])))
	}
	return gap
}

func floatsOf(p *Pixels) []float32 {
	values := make([]float32, len(p.Data))
	for i, level := range p.Data {
		values[i] = float32(level)
	}
	return values
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// texture returns waves under noise, from nearly flat to clipped at both ends.
func texture(r *rand.Rand, height, width, channels int) *Pixels {
	p := newPixels(height, width, channels)
	middle, swing, noise := 60+130*r.Float64(), pick(r, 3.0, 40, 120), pick(r, 2.0, 20, 150)
	for i := range p.Data {
		y, x, c := i/p.stride(), i%p.stride()/channels, i%channels
		p.Data[i] = toLevel(int32(middle + swing*math.Sin(float64(x)/7+float64(y*(c+1))/11) + noise*(2*r.Float64()-1)))
	}
	return p
}

// anyTexture has sides from 1 to largest, and either number of channels.
func anyTexture(r *rand.Rand, largest int) *Pixels {
	side := func() int { return 1 + r.IntN(pick(r, 9, largest, largest, largest)) }
	return texture(r, side(), side(), pick(r, 1, 3, 3))
}

// recipeFor returns a recipe of p's own shape, with the other settings given as YAML.
func recipeFor(t testing.TB, p *Pixels, settings string) *Recipe {
	t.Helper()
	section := config.Preprocess{TargetSize: [2]int{p.Height, p.Width}, ColorMode: map[int]string{1: "grayscale", 3: "rgb"}[p.Channels]}
	testkit.Must(t, schema.Unmarshal([]byte(settings), &section))
	r, err := NewRecipe(section)
	testkit.Must(t, err)
	return r
}

func prepared(t testing.TB, p *Pixels, settings string) *Pixels {
	t.Helper()
	result, err := recipeFor(t, p, settings).Prepare(p)
	testkit.Must(t, err)
	return result
}

func asJSON(t testing.TB, value any) string {
	t.Helper()
	text, err := schema.MarshalJSON(value)
	testkit.Must(t, err)
	return string(text)
}
