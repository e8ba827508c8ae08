package layers_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func modelOf(input layers.Shape, list string) (*layers.Model, error) {
	var specs []config.Spec
	if err := schema.Unmarshal([]byte("["+list+"]"), &specs); err != nil {
		return nil, err
	}
	model, err := layers.NewModel("test", input)
	for _, spec := range specs {
		if err == nil {
			_, err = model.Add(spec)
		}
	}
	if err != nil {
		return nil, err
	}
	return model, model.Check()
}

func namesOf(nodes []*layers.Node) string {
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return strings.Join(names, " ")
}

func TestGraphsThatDoNotFitAreRefused(t *testing.T) {
	for list, want := range map[string]string{
		`Flatten, MaxPooling2D`:                                        "put it before Flatten",
		`{Conv2D: {filters: 2}}`:                                       "needs kernel_size",
		`{Conv2D: {filters: 2, kernel_size: 3, groups: 2}}`:            "groups must divide the 3 input channels",
		`{Conv2D: {filters: 2, kernel_size: 3, input_shape: [9,9,3]}}`: "the input shape is (None, 9, 9, 3), but the images have (None, 8, 8, 3)",
		`{Dense: 2}, {Add: {inputs: [dense, input_layer]}}`:            "the same shape",
		`{Dense: 2}, {Add: {inputs: [dense, dens]}}`:                   `did you mean "dense"`,
		`{Dense: 2}, {Flatten: {inputs: input_layer}}`:                 `no layer takes the output of "dense"`,
		`{ReLU: {name: a}}, {ReLU: {name: a}}`:                         `"a" is taken`,
		`{Reshape: [5, -1]}`:                                           "must hold the 192 values",
		`{Reshape: [4294967296, 4294967296, -1]}`:                      "must hold the 192 values",
		`{Dense: {units: 2, bias_initializer: orthogonal}}`:            "two or more dimensions",
		`{Dense: {units: 2, activation: rleu}}`:                        `did you mean "elu"`,
		`{Dense: {units: 2, kernel_regularizer: {l3: 1}}}`:             `unknown regularizer "l3"`,
		`{Dropout: 1}`: "must be below 1",
	} {
		if _, err := modelOf(layers.Shape{8, 8, 3}, list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", list, err, want)
		}
	}
}

func TestCuttingAtBottlenecks(t *testing.T) {
	model, err := modelOf(layers.Shape{4}, `{ReLU: {name: a}}, {ReLU: {name: b}}, {ReLU: {name: c, inputs: a}}, {Add: {name: d, inputs: [b, c]}}, {ReLU: {name: e}}`)
	testkit.Must(t, err)
	for want, nodes := range map[string][]*layers.Node{
		"input_layer a d e": model.Bottlenecks(),
		"input_layer a c":   model.Until(model.Node("c")).Nodes,
		"d e":               model.After(model.Node("d")).Nodes,
	} {
		if got := namesOf(nodes); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// trainOnce returns a model's output in training for an input of ones, and runs its gradients.
func trainOnce(t *testing.T, model *layers.Model, batch int, step int64, options network.Options) []float32 {
	t.Helper()
	model.Initialize(1)
	net := network.New(model, options)
	pass := net.Forward(network.Mode{Training: true, Gradients: true, Watch: model.Nodes[:1], Seed: tf.Const(net.Graph, []int64{1, step}, 2)})
	gradients := pass.Backward(pass.Logits)
	fetches := []tf.Value{pass.Output, gradients.Watched[0]}
	for _, gradient := range gradients.Weights {
		fetches = append(fetches, gradient)
	}
	session, err := net.Start()
	testkit.Must(t, err)
	defer session.Close()
	shape := model.Input().Shape
	input, err := tf.TensorOf(slices.Repeat([]float32{1}, batch*shape.Size()), append([]int{batch}, shape...)...)
	testkit.Must(t, err)
	defer input.Free()
	results, err := session.RunFloats([]tf.Feed{{Input: net.Input, Tensor: input}}, fetches)
	testkit.Must(t, err)
	return results[0]
}

func TestDropoutStatistics(t *testing.T) {
	const batch, area, channels, rate = 50, 9, 200, 0.3
	for class, wholeChannels := range map[string]bool{"Dropout": false, "SpatialDropout2D": true} {
		model, err := modelOf(layers.Shape{3, 3, channels}, "{"+class+": 0.3}")
		testkit.Must(t, err)
		output := trainOnce(t, model, batch, 0, network.Options{})
		dropped, likeFirstPixel := 0, true
		for i, value := range output {
			if value == 0 {
				dropped++
			} else if math.Abs(float64(value)-1/(1-rate)) > 1e-6 {
				t.Fatalf("%s kept a value as %v", class, value)
			}
			likeFirstPixel = likeFirstPixel && value == output[i/(area*channels)*area*channels+i%channels]
		}
		if share := float64(dropped) / float64(len(output)); math.Abs(share-rate) > 0.02 || likeFirstPixel != wholeChannels {
			t.Errorf("%s dropped %.3f of the values; whole channels: %v", class, share, likeFirstPixel)
		}
		if !slices.Equal(output, trainOnce(t, model, batch, 0, network.Options{})) || slices.Equal(output, trainOnce(t, model, batch, 1, network.Options{})) {
			t.Errorf("%s must draw the same for one step, and anew for the next", class)
		}
	}
}

// TestAcceptedGraphsRun builds graphs from odd settings. Whatever Add accepts must run, forward and
// backward, with the shape that Add predicted: an abort would end the test binary.
func TestAcceptedGraphsRun(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pair := func(most int) []int { return []int{1 + random.IntN(most), 1 + random.IntN(most)} }
	window := func(size string, more ...any) config.Args {
		args := config.Args{size: pair(6), "strides": pair(1 + random.IntN(5)), "padding": []string{"same", "valid"}[random.IntN(2)]}
		for i := 0; i < len(more); i += 2 {
			args[more[i].(string)] = more[i+1]
		}
		return args
	}
	makers := []func() config.Spec{
		func() config.Spec {
			return config.Named("Conv2D", window("kernel_size", "filters", 1+random.IntN(9), "dilation_rate", pair(1+random.IntN(3)), "groups", 1+random.IntN(4)/3))
		},
		func() config.Spec {
			return config.Named("DepthwiseConv2D", window("kernel_size", "strides", 1+random.IntN(4), "depth_multiplier", 1+random.IntN(2)))
		},
		func() config.Spec {
			return config.Named("SeparableConv2D", window("kernel_size", "filters", 3, "strides", 1, "dilation_rate", pair(3)))
		},
		func() config.Spec { return config.Named("MaxPooling2D", window("pool_size")) },
		func() config.Spec { return config.Named("AveragePooling2D", window("pool_size")) },
		func() config.Spec { return config.Named("BatchNormalization", config.Args{"axis": random.IntN(7) - 3}) },
		func() config.Spec { return config.Named("Softmax", config.Args{"axis": random.IntN(7) - 3}) },
		func() config.Spec {
			return config.Named("Reshape", config.Args{"target_shape": append(pair(2), -1, 1)[random.IntN(3):]})
		},
		func() config.Spec {
			return config.Named("Dense", config.Args{"units": 1 + random.IntN(3), "activation": "relu"})
		},
		func() config.Spec {
			return config.Named([]string{"GlobalMaxPooling2D", "Flatten", "LeakyReLU", "ZeroPadding2D"}[random.IntN(4)], nil)
		},
	}
	for trial := range 120 {
		model, err := layers.NewModel("odd", append(pair(9), 1+random.IntN(4)))
		testkit.Must(t, err)
		var specs []config.Spec
		for len(model.Nodes) < 5 {
			spec := makers[random.IntN(len(makers))]()
			if _, err := model.Add(spec); err == nil {
				specs = append(specs, spec)
			}
		}
		batch := 1 + random.IntN(3)
		t.Run("", func(t *testing.T) {
			t.Logf("%d of %v through %v", batch, model.Input().Shape, specs)
			if output := trainOnce(t, model, batch, 0, network.Options{StockOps: trial%2 == 0}); len(output) != batch*model.Output().Shape.Size() {
				t.Errorf("got %d values, want %d of shape %v", len(output), batch, model.Output().Shape)
			}
		})
	}
}
