package layers

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// TestInitializersDrawAsKerasDoes compares the quantiles of many draws, for the serialized form of
// every initializer that Keras has.
func TestInitializersDrawAsKerasDoes(t *testing.T) {
	written := append(slices.DeleteFunc(initializers.Names(), func(class string) bool { return !KerasKnowsInitializer(class) }),
		"{Constant: 0.25}", "{RandomNormal: {mean: 1, stddev: 2}}",
		"{VarianceScaling: {scale: 3, mode: fan_out, distribution: untruncated_normal}}", "{Orthogonal: {gain: 2}}")
	shape, levels := Shape{5, 3, 40, 300}, []float64{0.002, 0.1, 0.3, 0.5, 0.7, 0.9, 0.998}
	request := struct {
		Shape        Shape
		Levels       []float64
		Initializers []string
	}{Shape: shape, Levels: levels}
	var got, want [][]float32
	for _, text := range written {
		var initializer Initializer
		testkit.Must(t, schema.Unmarshal([]byte(text), &initializer))
		serialized, err := schema.MarshalJSON(initializer)
		testkit.Must(t, err)
		request.Initializers = append(request.Initializers, string(serialized))
		values := initializer.draw(shape, rand.New(rand.NewPCG(1, 1)))
		slices.Sort(values)
		var quantiles []float32
		for _, level := range levels {
			quantiles = append(quantiles, values[int(level*float64(len(values)))])
		}
		got = append(got, quantiles)
	}
	testkit.Python(t, "testdata/initializers.py", request, &want)
	for i, text := range written {
		testkit.Close(t, text, got[i], want[i], 0.03)
	}
}

func TestOrthogonalColumnsAreOrthonormal(t *testing.T) {
	const rows, columns = 12, 5
	values := initializerNamed("Orthogonal").draw(Shape{2, 6, columns}, rand.New(rand.NewPCG(1, 1)))
	for a := range columns {
		for b := range columns {
			var dot float64
			for row := range rows {
				dot += float64(values[row*columns+a] * values[row*columns+b])
			}
			if a == b {
				dot--
			}
			if math.Abs(dot) > 1e-6 {
				t.Errorf("the product of columns %d and %d is off by %v", a, b, dot)
			}
		}
	}
}

func TestDiracCopiesChannelsAndDrawsTheOtherFilters(t *testing.T) {
	const side, channels, filters = 3, 2, 4
	for at, value := range initializerNamed("Dirac").draw(Shape{side, side, channels, filters}, rand.New(rand.NewPCG(1, 1))) {
		position, channel, filter := at/filters/channels, at/filters%channels, at%filters
		if copies := position == side*side/2 && channel == filter; copies != (value == 1) || (value == 0) != (filter < channels && !copies) {
			t.Errorf("position %d of filter %d has %v for channel %d", position, filter, value, channel)
		}
	}
}
