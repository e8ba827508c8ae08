package network

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels"
	"github.com/staghorn-ml/staghorn/internal/graph/kernels/simd"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func init() {
	// The command line can still choose another seed.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

type fataler interface{ Fatal(args ...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// modelOf builds the layers of a YAML list without its brackets.
func modelOf(t fataler, input layers.Shape, list string) *layers.Model {
	parsed, err := config.Parse([]byte("model: {layers: [" + list + "]}"))
	must(t, err)
	model, err := layers.NewModel("model", input)
	must(t, err)
	for _, spec := range parsed.Model.Layers {
		_, err := model.Add(spec)
		must(t, err)
	}
	model.Initialize(1)
	return model
}

// results runs a pass on random data, and returns its output, updates and gradients by name.
func results(t fataler, model *layers.Model, options Options, mode Mode, count int, draw func(*rand.Rand) float32) map[string][]float32 {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(shape layers.Shape) []float32 {
		values := make([]float32, count*shape.Size())
		for i := range values {
			values[i] = draw(random)
		}
		return values
	}
	net := New(model, options)
	mode.Seed = tf.Const(net.Graph, []int64{3, 4}, 2)
	pass := net.Forward(mode)
	names, fetches := []string{"output"}, []tf.Value{pass.Output}
	var gradients Gradients
	if shape := model.Output().Shape; mode.Gradients {
		gradients = pass.Backward(tf.Const(net.Graph, noise(shape), append([]int{count}, shape...)...))
	}
	fetch := func(name string, value tf.Value) {
		if value.Valid() {
			names, fetches = append(names, name), append(fetches, value)
		}
	}
	for _, gradient := range gradients.Watched {
		fetch("input gradient", gradient)
	}
	for i, weight := range model.Weights() {
		fetch(fmt.Sprint("gradient of ", weight.Name, i), gradients.Weights[weight])
		fetch(fmt.Sprint("update of ", weight.Name, i), pass.Updates[weight])
	}
	session, err := net.Start()
	must(t, err)
	defer session.Close()
	x, err := tf.TensorOf(noise(model.Input().Shape), append([]int{count}, model.Input().Shape...)...)
	must(t, err)
	defer x.Free()
	values, err := session.RunFloats([]tf.Feed{{Input: net.Input, Tensor: x}}, fetches)
	must(t, err)
	named := map[string][]float32{}
	for i, name := range names {
		named[name] = values[i]
	}
	return named
}

// compareWithStock holds each result within 1e-4 of its largest magnitude, or of 1 where all cancels.
func compareWithStock(t fataler, model *layers.Model, mode Mode, count int, draw func(*rand.Rand) float32) {
	got, want := results(t, model, Options{}, mode, count, draw), results(t, model, Options{StockOps: true}, mode, count, draw)
	if len(got) != len(want) {
		t.Fatal("the fast path gives", len(got), "results, and stock ops", len(want))
	}
	for name := range want {
		if relative := testkit.RelativeError(append(got[name], 1), append(want[name], 1)); relative > 1e-4 {
			t.Fatal(name, "has the relative error", relative)
		}
	}
}

func normal(random *rand.Rand) float32 { return float32(random.NormFloat64()) }

func smallInteger(random *rand.Rand) float32 { return float32(random.IntN(3) - 1) }

func forEachSet(t *testing.T, test func(t *testing.T)) {
	for _, set := range simd.Supported() {
		t.Setenv("STAGHORN_FAST_PATH", set.String())
		t.Run(set.String(), test)
	}
}

// randomLayers draws layers, some that fuse and some that do not, which keep a side of at least 1.
func randomLayers(t *rapid.T, side int) string {
	pick := func(options ...any) any { return rapid.SampledFrom(options).Draw(t, "choice") }
	var list []string
	add := func(format string, arguments ...any) { list = append(list, fmt.Sprintf(format, arguments...)) }
	window := func() string {
		size, stride, padding := pick(3, 1, 4, 5, 2).(int), pick(1, 1, 1, 2).(int), pick("same", "valid")
		if padding == "valid" {
			size = min(size, side)
			side -= size - 1
		}
		side = (side-1)/stride + 1
		return fmt.Sprintf("kernel_size: %d, strides: %d, padding: %s, use_bias: %v, trainable: %v, activation: %s",
			size, stride, padding, pick(true, false), pick(true, true, false), pick("linear", "relu", "relu6", "tanh"))
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "blocks") {
		if pick(false, false, true) == true {
			add("{ZeroPadding2D: {padding: [[0, 1], [2, 1]]}}")
		}
		switch filters := pick(10, 32, 1, 17); pick("convolution", "convolution", "separable", "depthwise", "residual") {
		case "convolution":
			add("{Conv2D: {filters: %d, %s}}", filters, window())
		case "separable":
			add("{SeparableConv2D: {filters: %d, %s}}", filters, window())
		case "depthwise":
			add("{DepthwiseConv2D: {%s}}", window())
		case "residual":
			add("{Conv2D: {filters: 24, kernel_size: 1, name: a%d}}, {Conv2D: {filters: 24, kernel_size: 1}}, "+
				"{BatchNormalization: {name: b%[1]d, epsilon: 0.1}}, {Add: {inputs: [a%[1]d, b%[1]d]}}", i)
		}
		for range rapid.IntRange(0, 3).Draw(t, "followers") {
			switch pick("pool", "normalize", "other") {
			case "pool":
				size := min(side, pick(2, 3, 4).(int))
				side /= size
				add("{%s: {pool_size: %d, padding: %s}}", pick("MaxPooling2D", "AveragePooling2D"), size, pick("valid", "same"))
			case "normalize":
				add("{BatchNormalization: {epsilon: 0.1, center: %v, scale: %v, trainable: %v}}", pick(true, false), pick(true, false), pick(true, false))
			default:
				add("%s", pick("ReLU", "{ReLU: {max_value: 6}}", "{Dropout: 0.3}", "{Activation: {activation: relu, activity_regularizer: l2}}",
					"Identity", "LeakyReLU", "{Activation: gelu}", "{Activation: swish}", "{LayerNormalization: {epsilon: 0.1}}", "PReLU", "{ReLU: {max_value: 2, negative_slope: 0.2}}", "{BatchNormalization: {axis: 1, epsilon: 0.1}}"))
			}
		}
	}
	add("Flatten, {Dense: {units: %d, activation: %s}}, %s", pick(5, 32, 1), pick("relu", "linear", "tanh"),
		pick("{Dense: 3}", "{BatchNormalization: {epsilon: 0.1}}, ReLU"))
	return strings.Join(list, ", ")
}

func TestFastPathEqualsStockOps(t *testing.T) {
	forEachSet(t, rapid.MakeCheck(func(t *rapid.T) {
		input := layers.Shape{rapid.IntRange(1, 15).Draw(t, "height"), rapid.IntRange(1, 15).Draw(t, "width"), rapid.SampledFrom([]int{3, 16, 1}).Draw(t, "channels")}
		list := randomLayers(t, min(input[0], input[1]))
		t.Log(input, list)
		model, random := modelOf(t, input, list), rand.New(rand.NewPCG(5, 6))
		for _, weight := range model.Weights() {
			for i := 0; i < len(weight.Values) && len(weight.Shape) == 1; i++ {
				weight.Values[i] += 0.5*random.Float32() - 0.25
			}
		}
		mode := rapid.SampledFrom([]Mode{{Training: true, Gradients: true}, {constant: true}, {}, {Gradients: true, Watch: model.Nodes[:1]}, {Training: true}}).Draw(t, "mode")
		compareWithStock(t, model, mode, rapid.SampledFrom([]int{4, 1, 2, 5, 13}).Draw(t, "batch"), normal)
	}))
}

func TestTiedMaximaGoWhereStockOpsSendThem(t *testing.T) {
	forEachSet(t, func(t *testing.T) {
		for _, list := range []string{"MaxPooling2D", "{Conv2D: {filters: 10, kernel_size: 2, activation: relu}}, {MaxPooling2D: 3}", "{Conv2D: {filters: 32, kernel_size: 3}}, MaxPooling2D"} {
			model, random := modelOf(t, layers.Shape{13, 11, 3}, list), rand.New(rand.NewPCG(5, 6))
			for _, weight := range model.Weights() {
				for i := range weight.Values {
					weight.Values[i] = smallInteger(random)
				}
			}
			compareWithStock(t, model, Mode{Gradients: true, Watch: model.Nodes[:1]}, 3, smallInteger)
		}
	})
}

func TestThinLayersPassWovenBatchesOn(t *testing.T) {
	model := modelOf(t, layers.Shape{11, 10, 3}, `{Conv2D: {filters: 10, kernel_size: 3, activation: tanh}}, {Conv2D: {filters: 16, kernel_size: 3, padding: same}},
		{Conv2D: {filters: 10, kernel_size: 3, activation: relu}}, MaxPooling2D, {Conv2D: {filters: 5, kernel_size: 3, activation: softmax}}`)
	forEachSet(t, func(t *testing.T) {
		for _, count := range []int{3, 16, 27} {
			compareWithStock(t, model, Mode{}, count, normal)
			compareWithStock(t, model, Mode{Gradients: true, Watch: model.Nodes[:1]}, count, normal)
		}
	})
}

func TestSqueezeAndExcitation(t *testing.T) {
	model := modelOf(t, layers.Shape{7, 6, 3}, `{Conv2D: {filters: 20, kernel_size: 1, activation: swish, name: x}}, {GlobalAveragePooling2D: {keepdims: true}},
		{Conv2D: {filters: 20, kernel_size: 1, activation: sigmoid, name: gates}}, {Multiply: {inputs: [x, gates]}}, {Conv2D: {filters: 16, kernel_size: 1}}`)
	if got := describeSteps(model, Mode{}); got != "Convolution Activation | Reduce | Convolution Activation | Binary Convolution" {
		t.Errorf("got the steps %s", got)
	}
	forEachSet(t, func(t *testing.T) {
		for _, count := range []int{1, 5} {
			compareWithStock(t, model, Mode{}, count, normal)
			compareWithStock(t, model, Mode{Training: true, Gradients: true}, count, normal)
		}
	})
}

// oneDNN refuses the first of these, and gives the second a wrong gradient in about one run of three.
func TestFiltersOfASingleWeight(t *testing.T) {
	compareWithStock(t, modelOf(t, layers.Shape{15, 5, 1}, "{SeparableConv2D: {filters: 1, kernel_size: 1}}"), Mode{}, 1, normal)
	strided := modelOf(t, layers.Shape{6, 4, 1}, "{Conv2D: {filters: 4, kernel_size: 1, strides: 2}}")
	for range 10 {
		compareWithStock(t, strided, Mode{Gradients: true}, 4, normal)
	}
}

func TestWhatIsFused(t *testing.T) {
	model := modelOf(t, layers.Shape{32, 32, 3}, `ZeroPadding2D, {Conv2D: {filters: 16, kernel_size: 3, trainable: false}}, ReLU, MaxPooling2D,
		{Conv2D: {filters: 16, kernel_size: 3, name: trunk}}, {SeparableConv2D: {filters: 16, kernel_size: 3, padding: same}},
		{BatchNormalization: {name: branch}}, {Add: {inputs: [trunk, branch]}}, ReLU, Flatten, {Dense: 4}, ReLU`)
	for _, c := range []struct {
		mode Mode
		want string
	}{
		{Mode{}, "Pad Convolution Activation Pool Convolution | DepthwiseConvolution Convolution BatchNorm Binary Activation | Reshape | Product Activation"},
		{Mode{Training: true, Gradients: true}, "Pad Convolution Activation Pool | Convolution | DepthwiseConvolution | Convolution | BatchNorm Binary Activation | Reshape | Product Activation"},
	} {
		if got := describeSteps(model, c.mode); got != c.want {
			t.Errorf("%+v: got the steps %s", c.mode, got)
		}
	}
}

// describeSteps lists the types of the ops in each step of the fast path.
func describeSteps(model *layers.Model, mode Mode) string {
	var steps []string
	for _, step := range newPlan(model, mode, kernels.NewTeam(simd.AVX2)).steps {
		var names []string
		for _, value := range step.Ops {
			names = append(names, reflect.TypeOf(value.Op).Name())
		}
		steps = append(steps, strings.Join(names, " "))
	}
	return strings.Join(steps, " | ")
}

func TestOneSwitchTurnsTheFastPathOff(t *testing.T) {
	t.Setenv("STAGHORN_FAST_PATH", "0")
	net := New(modelOf(t, layers.Shape{8, 8, 3}, "{Conv2D: {filters: 8, kernel_size: 3}}"), Options{})
	net.Forward(Mode{})
	graph, err := net.Graph.GraphDef()
	must(t, err)
	if FastPath() != "" || strings.Contains(string(graph), "Staghorn") {
		t.Errorf("the fast path is %q, or its ops are in the graph", FastPath())
	}
}
