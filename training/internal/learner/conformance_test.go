package learner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/internal/testkit/testdevice"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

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
	goal        Objective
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
	testkit.Must(t, schema.Unmarshal(fmt.Appendf(nil, "{layers: [%s], head: [Flatten, %s], loss: %s, optimizer: %s}", c.layers,
		cmp.Or(c.head, `{Dense: {units: 3, activation: softmax}}`), cmp.Or(c.loss, task.CategoricalLoss),
		cmp.Or(c.optimizer, `{SGD: {learning_rate: 0.05}}`)), &written))
	r := &trial{Input: c.input, ClassWeights: c.classWeights, Random: c.random}
	if r.Input == nil {
		r.Input = layers.Shape{9, 8, 4}
	}
	var err error
	r.Written, err = schema.MarshalJSON(written)
	testkit.Must(t, err)
	r.whole, err = layers.NewModel("case", r.Input)
	testkit.Must(t, err)
	for _, spec := range slices.Concat(written.Layers, written.Head) {
		_, err = r.whole.Add(spec)
		testkit.Must(t, err)
	}
	r.body = &layers.Model{Nodes: r.whole.Nodes[:len(written.Layers)+1]}
	r.goal.Task, r.goal.ClassWeights = task.ForOutputs(r.whole.Output().Shape.Size()), c.classWeights
	r.goal.Loss, _, err = Losses.Build(written.Loss)
	testkit.Must(t, err)
	r.goal.Optimizer, _, err = Optimizers.Build(written.Optimizer)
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

func (r *trial) batch(t *testing.T, step int) *tf.Tensor {
	batch, err := tf.TensorOf(r.Batches[step], append([]int{conformanceBatch}, r.Input...)...)
	testkit.Must(t, err)
	t.Cleanup(batch.Free)
	return batch
}

func (r *trial) observeLayers(t *testing.T, options network.Options, into observed) {
	net := network.New(r.body, options)
	g := net.Graph
	pass := net.Forward(network.Mode{Training: !r.Random, Gradients: true, Watch: r.body.Nodes[:1]})
	gradients := pass.Backward(tf.Const(g, r.Cotangent, append([]int{conformanceBatch}, r.body.Output().Shape...)...))
	names := []string{"output", "penalty", "input gradient", "inference"}
	fetches := []tf.Value{pass.Output, pass.Penalty, gradients.Watched[0], net.Forward(network.Mode{}).Output}
	for i, weight := range r.body.TrainedWeights() {
		names, fetches = append(names, fmt.Sprint("gradient ", i)), append(fetches, gradients.Weights[weight])
	}
	session, err := net.Start()
	testkit.Must(t, err)
	defer session.Close()
	results, err := session.RunFloats([]tf.Feed{{Input: net.Input, Tensor: r.batch(t, 0)}}, fetches)
	testkit.Must(t, err)
	for i, name := range names {
		into[name] = results[i]
	}

	predictor, err := network.NewPredictor(r.body, options)
	testkit.Must(t, err)
	defer predictor.Close()
	prediction, err := predictor.Predict(r.batch(t, 0))
	testkit.Must(t, err)
	into["prediction"] = prediction.Output
}

func (r *trial) observeTraining(t *testing.T, options network.Options, into observed) {
	l, err := New(r.whole, r.goal, options)
	testkit.Must(t, err)
	defer l.Close()
	for step, labels := range r.Labels {
		targets := make([]float32, len(labels)*l.classes)
		for i, label := range labels {
			targets[i*l.classes+label] = 1
		}
		if step == 0 {
			loss, _, err := l.Assess(Batch{Inputs: r.batch(t, 0), Targets: targets})
			testkit.Must(t, err)
			into["evaluation loss"] = []float32{loss}
		}
		rate := r.goal.Optimizer.Shared().Rate(step, conformanceSteps)
		loss, _, err := l.Step(Batch{Inputs: r.batch(t, step), Targets: targets, Rate: rate, Count: step + 1})
		testkit.Must(t, err)
		into["training loss"] = append(into["training loss"], loss)
	}
	testkit.Must(t, l.AdoptAverages())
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
		seed := fnv.New64a()
		seed.Write([]byte(c.layers))
		trials[i] = newTrial(t, c, rand.New(rand.NewPCG(seed.Sum64(), 0)))
	}
	var wanted []observed
	testkit.Python(t, "testdata/conformance.py", trials, &wanted)
	for i, r := range trials {
		var classes string
		for _, node := range r.body.Nodes[1:] {
			classes += "-" + node.Class
		}
		for _, options := range []network.Options{{Device: testdevice.UnderTest(t), StockOps: true}, {Device: testdevice.UnderTest(t)}} {
			t.Run(fmt.Sprintf("%d%s/stock=%v", i, classes, options.StockOps), func(t *testing.T) {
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
		covered = append(covered, r.goal.Loss.Class, optimizer)
	}
	for _, name := range slices.Concat(layers.Classes(), Losses.Names(), Optimizers.Names()) {
		if !slices.Contains(covered, name) {
			t.Errorf("%s has no row in conformanceCases or testkit.LayerCases", name)
		}
	}
}
