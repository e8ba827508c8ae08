package training

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph"
	"github.com/staghorn-ml/staghorn/tfgraph/engine"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// conformanceCase is a model that Keras builds from the same words. Its layers alone are compared
// in outputs and gradients; with a head on top, it is compared over five training steps.
type conformanceCase struct {
	layers       string       // a YAML list, without its brackets
	input        layers.Shape // default 9x8x4
	head         string       // default: Dense 3 with softmax
	loss         string       // default CategoricalCrossentropy
	optimizer    string       // default SGD at 0.05
	classWeights []float32
	random       bool // its output in training is random, so it is compared in inference only
}

const smallConv = `{Conv2D: {filters: 5, kernel_size: 3, activation: tanh}}`

var conformanceCases = []conformanceCase{
	{layers: `{Conv2D: {filters: 5, kernel_size: 3}}`},
	{layers: `{Conv2D: {filters: 6, kernel_size: [2, 4], strides: [2, 3], padding: same, activation: relu, use_bias: false}}`},
	{layers: `{Conv2D: {filters: 3, kernel_size: 1, strides: 4}}`},
	{layers: `{Conv2D: {filters: 5, kernel_size: 3, dilation_rate: [2, 3]}}`},
	{layers: `{Conv2D: {filters: 5, kernel_size: [2, 3], dilation_rate: 3, padding: same}}`},
	{layers: `{Conv2D: {filters: 6, kernel_size: 3, groups: 2}}`},
	{layers: `{Conv2D: {filters: 16, kernel_size: 3, padding: same, activation: relu}}, MaxPooling2D, {Conv2D: {filters: 32, kernel_size: 3, activation: relu}}, {AveragePooling2D: {pool_size: 2}}`,
		input: layers.Shape{17, 16, 3}},
	{layers: `{Conv2D: {filters: 32, kernel_size: 3, padding: same, use_bias: false}}, BatchNormalization, ReLU, MaxPooling2D`, input: layers.Shape{12, 12, 32}},
	{layers: `{DepthwiseConv2D: {kernel_size: 3}}`},
	{layers: `{DepthwiseConv2D: {kernel_size: 3, strides: 2, padding: same, depth_multiplier: 2, depthwise_regularizer: l1}}`},
	{layers: `{DepthwiseConv2D: {kernel_size: 3, dilation_rate: 2, padding: same}}`},
	{layers: `{SeparableConv2D: {filters: 5, kernel_size: 3, depth_multiplier: 2, activation: relu, pointwise_regularizer: l2}}`},
	{layers: `{SeparableConv2D: {filters: 5, kernel_size: 3, strides: 2, padding: same, use_bias: false}}`},
	{layers: `{Dense: {units: 5}}`},
	{layers: `Flatten, {Dense: {units: 7, activation: relu, kernel_regularizer: {class_name: L1L2, config: {l1: 0.02, l2: 0.03}}, bias_regularizer: l2, activity_regularizer: l1}}`},
	{layers: `Flatten, {Dense: {units: 4, activation: softmax, activity_regularizer: l2}}`},
	{layers: `{Dense: {units: 5, kernel_constraint: {class_name: MaxNorm, config: {max_value: 0.5}}, bias_constraint: non_neg}}, {Dense: {units: 2, kernel_constraint: unit_norm}}`},
	{layers: smallConv + `, {Conv2D: {filters: 2, kernel_size: 3, trainable: false, kernel_regularizer: l2}}`},
	{layers: `MaxPooling2D`},
	{layers: `{MaxPooling2D: {pool_size: 3, strides: 2, padding: same}}`},
	{layers: `{AveragePooling2D: {pool_size: 2}}`},
	{layers: `{AveragePooling2D: {pool_size: [3, 2], strides: [2, 1], padding: same}}`},
	{layers: `GlobalMaxPooling2D`},
	{layers: `{GlobalAveragePooling2D: {keepdims: true}}`},
	{layers: `BatchNormalization`},
	{layers: `{BatchNormalization: {momentum: 0.5, epsilon: 0.01, scale: false}}`},
	{layers: `{BatchNormalization: {axis: 1, center: false, gamma_regularizer: l2}}`},
	{layers: `Flatten, {Dense: {units: 6, activation: tanh}}, {BatchNormalization: {momentum: 0.5}}`},
	{layers: smallConv + `, {BatchNormalization: {trainable: false}}`},
	{layers: `{Dropout: {rate: 0.4}}`, random: true},
	{layers: `{SpatialDropout2D: {rate: 0.4}}`, random: true},
	{layers: `{Reshape: {target_shape: [-1, 6]}}`},
	{layers: `ReLU`},
	{layers: `{Rescaling: {scale: 9}}, {ReLU: {max_value: 6}}`},
	{layers: `{ReLU: {max_value: 0.9, negative_slope: 0.1, threshold: 0.2}}`},
	{layers: `LeakyReLU`},
	{layers: `{LeakyReLU: {negative_slope: 1.5}}`},
	{layers: `Softmax`},
	{layers: `{Softmax: {axis: 1}}`},
	{layers: `ZeroPadding2D`},
	{layers: `{ZeroPadding2D: {padding: [[0, 1], [2, 3]]}}`},
	{layers: `{ZeroPadding2D: {padding: [1, 2]}}`},
	{layers: `{Rescaling: {scale: 0.5, offset: -1}}`},
	{layers: `{Normalization: {mean: [1, 2, 0, -1], variance: [1, 4, 9, 0.5]}}`},
	{layers: `{Normalization: {axis: null, mean: 0.5, variance: 3, invert: true}}`},
	{layers: `Normalization`},
	{layers: `{Dense: {units: 4, name: a}}, {Activation: {activation: tanh, name: b}}, {Add: {inputs: [a, b, input_layer, a]}}`},
	{layers: `GlobalAveragePooling2D, {Dense: {units: 4, activation: sigmoid, name: gate}}, {Multiply: {inputs: [input_layer, gate]}}`},
	{layers: `{Dense: {units: 3, name: a}}, {Concatenate: {inputs: [a, input_layer]}}`},
	{layers: `{Dense: {units: 4, name: a}}, {Concatenate: {axis: 1, inputs: [input_layer, a]}}`},

	{layers: smallConv, loss: `{CategoricalCrossentropy: {label_smoothing: 0.2}}`, classWeights: []float32{0.5, 3, 1}},
	{layers: smallConv, loss: `{CategoricalCrossentropy: {from_logits: true}}`, head: `{Dense: {units: 3}}`},
	{layers: smallConv, head: `{Dense: {units: 3}}, Softmax`},
	{layers: smallConv, head: `{Dense: {units: 3, activation: sigmoid}}`},
	{layers: smallConv, loss: `SparseCategoricalCrossentropy`, classWeights: []float32{0.5, 3, 1}},
	{layers: smallConv, loss: `{SparseCategoricalCrossentropy: {from_logits: true}}`, head: `{Dense: {units: 3}}`},
	{layers: smallConv, loss: `BinaryCrossentropy`, head: `{Dense: {units: 1, activation: sigmoid}}`, classWeights: []float32{0.5, 3}},
	{layers: smallConv, loss: `{BinaryCrossentropy: {from_logits: true, label_smoothing: 0.1}}`, head: `{Dense: {units: 1}}`},
	{layers: smallConv, loss: `BinaryCrossentropy`, head: `{Dense: {units: 2, activation: softmax}}`},

	{layers: smallConv, optimizer: `SGD`},
	{layers: smallConv, optimizer: `{SGD: {momentum: 0.9, clipvalue: 0.02}}`},
	{layers: smallConv, optimizer: `{SGD: {momentum: 0.8, nesterov: true, clipnorm: 0.3, weight_decay: 0.1}}`},
	{layers: smallConv, optimizer: `{SGD: {global_clipnorm: 0.3, use_ema: true, ema_momentum: 0.7}}`},
	{layers: smallConv, optimizer: `Adam`},
	{layers: smallConv, optimizer: `{Adam: {learning_rate: 0.02, beta_1: 0.5, beta_2: 0.6, epsilon: 0.001, amsgrad: true}}`},
	{layers: smallConv, optimizer: `AdamW`},
	{layers: smallConv, optimizer: `{AdamW: {weight_decay: 0.5}}`},
	{layers: smallConv, optimizer: `RMSprop`},
	{layers: smallConv, optimizer: `{RMSprop: {rho: 0.5, momentum: 0.7, centered: true, epsilon: 0.001}}`},
	{layers: smallConv, optimizer: `{SGD: {learning_rate: {ExponentialDecay: {initial_learning_rate: 0.05, decay_steps: 2, decay_rate: 0.5, staircase: true}}}}`},
	{layers: smallConv, optimizer: `{SGD: {learning_rate: {PiecewiseConstantDecay: {boundaries: [1, 3], values: [0.05, 0.02, 0.001]}}}}`},
	{layers: smallConv, optimizer: `{SGD: {learning_rate: {CosineDecay: {initial_learning_rate: 0.01, decay_steps: 2, alpha: 0.1, warmup_target: 0.05, warmup_steps: 2}}}}`},
}

func init() {
	for _, name := range layers.Activations() {
		conformanceCases = append(conformanceCases, conformanceCase{layers: fmt.Sprintf(`{Rescaling: {scale: 7}}, {Activation: {activation: %s}}`, name)})
	}
}

const conformanceBatch, conformanceSteps = 6, 5

// trial is a case with its random numbers, as the oracle takes it.
type trial struct {
	Written      json.RawMessage `json:"written"`
	Input        layers.Shape    `json:"input"`
	Weights      [][]float32     `json:"weights"` // of the model with its head
	Batches      [][]float32     `json:"batches"`
	Labels       [][]int         `json:"labels"`
	Cotangent    []float32       `json:"cotangent"` // the gradient that arrives at the layers' logits
	ClassWeights []float32       `json:"class_weights"`
	Random       bool            `json:"random"`

	body, whole *layers.Model
	goal        objective
}

// observed holds results by name; those of training start with "change".
type observed map[string][]float32

func newTrial(t *testing.T, c conformanceCase, random *rand.Rand) *trial {
	var written struct {
		Layers    []config.Spec `yaml:"layers"`
		Head      []config.Spec `yaml:"head"`
		Loss      config.Spec   `yaml:"loss"`
		Optimizer config.Spec   `yaml:"optimizer"`
	}
	testkit.Must(t, config.Unmarshal(fmt.Appendf(nil, "{layers: [%s], head: [Flatten, %s], loss: %s, optimizer: %s}", c.layers,
		cmp.Or(c.head, `{Dense: {units: 3, activation: softmax}}`), cmp.Or(c.loss, categoricalLoss),
		cmp.Or(c.optimizer, `{SGD: {learning_rate: 0.05}}`)), &written))
	r := &trial{Input: c.input, ClassWeights: c.classWeights, Random: c.random}
	if r.Input == nil {
		r.Input = layers.Shape{9, 8, 4}
	}
	var err error
	r.Written, err = config.MarshalJSON(written)
	testkit.Must(t, err)
	r.whole, err = layers.NewModel("case", r.Input)
	testkit.Must(t, err)
	for _, spec := range slices.Concat(written.Layers, written.Head) {
		_, err = r.whole.Add(spec)
		testkit.Must(t, err)
	}
	r.body = &layers.Model{Nodes: r.whole.Nodes[:len(written.Layers)+1]}
	r.goal.classWeights = c.classWeights
	r.goal.loss, _, err = losses.Build(written.Loss)
	testkit.Must(t, err)
	r.goal.optimizer, _, err = optimizers.Build(written.Optimizer)
	testkit.Must(t, err)

	noise := func(count int, centre, spread float32) []float32 {
		values := make([]float32, count)
		for i := range values {
			values[i] = centre + spread*(2*random.Float32()-1)
		}
		return values
	}
	r.whole.Initialize(1)
	for _, weight := range r.whole.Weights() {
		if len(weight.Shape) == 1 {
			weight.Values = noise(weight.Shape[0], weight.Values[0], 0.4)
		}
		r.Weights = append(r.Weights, weight.Values)
	}
	for range conformanceSteps {
		labels := make([]int, conformanceBatch)
		for i := range labels {
			labels[i] = random.IntN(max(2, r.whole.Output().Shape[0]))
		}
		r.Batches, r.Labels = append(r.Batches, noise(conformanceBatch*r.Input.Size(), 0, 1)), append(r.Labels, labels)
	}
	r.Cotangent = noise(conformanceBatch*r.body.Output().Shape.Size(), 0, 1)
	return r
}

func (r *trial) batch(t *testing.T, step int) *tfgraph.Tensor {
	batch, err := tfgraph.TensorOf(r.Batches[step], append([]int{conformanceBatch}, r.Input...)...)
	testkit.Must(t, err)
	t.Cleanup(batch.Free)
	return batch
}

func (r *trial) observeLayers(t *testing.T, options engine.Options, into observed) {
	network := engine.NewNetwork(r.body, options)
	g := network.Graph
	pass := network.Forward(engine.Mode{Training: !r.Random, Gradients: true, InputGradient: true})
	gradients := pass.Backward(tfgraph.Const(g, r.Cotangent, append([]int{conformanceBatch}, r.body.Output().Shape...)...))
	names := []string{"output", "penalty", "input gradient", "inference"}
	fetches := []tfgraph.Value{pass.Output, pass.Penalty, gradients.Input, network.Forward(engine.Mode{}).Output}
	for i, weight := range r.body.TrainedWeights() {
		names, fetches = append(names, fmt.Sprint("gradient ", i)), append(fetches, gradients.Weights[weight])
	}
	session, err := network.Start()
	testkit.Must(t, err)
	defer session.Close()
	results, err := session.RunFloats([]tfgraph.Feed{{Input: network.Input, Tensor: r.batch(t, 0)}}, fetches)
	testkit.Must(t, err)
	for i, name := range names {
		into[name] = results[i]
	}

	predictor, err := engine.NewPredictor(r.body, options)
	testkit.Must(t, err)
	defer predictor.Close()
	prediction, err := predictor.Predict(r.batch(t, 0))
	testkit.Must(t, err)
	into["prediction"] = prediction.Output
}

func (r *trial) observeTraining(t *testing.T, options engine.Options, into observed) {
	l, err := newLearner(r.whole, r.goal, options)
	testkit.Must(t, err)
	defer l.close()
	for step, labels := range r.Labels {
		targets := make([]float32, len(labels)*l.classes)
		for i, label := range labels {
			targets[i*l.classes+label] = 1
		}
		if step == 0 {
			loss, _, err := l.assess(lesson{inputs: r.batch(t, 0), targets: targets})
			testkit.Must(t, err)
			into["evaluation loss"] = []float32{loss}
		}
		rate := r.goal.optimizer.shared().LearningRate.at(step, conformanceSteps)
		loss, _, err := l.step(lesson{inputs: r.batch(t, step), targets: targets, rate: rate, count: step + 1})
		testkit.Must(t, err)
		into["training loss"] = append(into["training loss"], loss)
	}
	testkit.Must(t, l.adoptAverages())
	after, err := l.session.Read(l.network.AllVariables())
	testkit.Must(t, err)
	for i, values := range after {
		for j := range values {
			values[j] -= r.Weights[i][j]
		}
		into[fmt.Sprint("change ", i)] = values
	}
}

func TestConformanceWithKeras(t *testing.T) {
	trials := make([]*trial, len(conformanceCases))
	for i, c := range conformanceCases {
		trials[i] = newTrial(t, c, rand.New(rand.NewPCG(layers.NameHash(c.layers), 0)))
	}
	var wanted []observed
	testkit.Python(t, "testdata/conformance.py", trials, &wanted)
	for i, r := range trials {
		for _, options := range []engine.Options{{StockOps: true}, {}} {
			t.Run(fmt.Sprintf("%d/stock=%v", i, options.StockOps), func(t *testing.T) {
				t.Logf("%s", r.Written)
				got := observed{}
				r.observeLayers(t, options, got)
				if !r.Random {
					r.observeTraining(t, options, got)
				}
				if len(got) != len(wanted[i]) {
					t.Errorf("got %d results, Keras has %d", len(got), len(wanted[i]))
				}
				for name, want := range wanted[i] {
					tolerance := 1e-4
					if strings.HasPrefix(name, "change") {
						tolerance = 1e-3
					}
					testkit.Close(t, name, got[name], want, tolerance)
				}
			})
		}
	}
}

func TestConformanceTableOmitsNothing(t *testing.T) {
	var covered []string
	for _, c := range conformanceCases {
		r := newTrial(t, c, rand.New(rand.NewPCG(0, 0)))
		for _, node := range r.body.Nodes {
			covered = append(covered, node.Class)
		}
		optimizer, _, _ := strings.Cut(strings.TrimPrefix(c.optimizer, "{"), ":")
		covered = append(covered, r.goal.loss.class, optimizer)
	}
	for _, name := range slices.Concat(layers.Classes(), losses.Names(), optimizers.Names()) {
		if !slices.Contains(covered, name) {
			t.Errorf("%s has no row in conformanceCases", name)
		}
	}
}
