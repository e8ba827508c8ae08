package layers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

// Limits on a model, far above real use.
const (
	MaxLayers     = 10_000
	maxParameters = 1 << 30
	maxRank       = 4
)

// InputClass is the Class of a model's first node.
const InputClass = "InputLayer"

// Model is a graph of named layers with one input and one output.
type Model struct {
	Name string
	// Nodes lists the input first and the output last; each node comes after those that it takes.
	Nodes []*Node
}

// Node is a layer at its place in a model.
type Node struct {
	Name    string
	Class   string
	Layer   Layer // nil for the input
	Inputs  []*Node
	Shape   Shape // of the output
	Weights []*Weight
	// Trainable is false for a frozen layer: no weight changes, and BatchNormalization uses its stored
	// statistics.
	Trainable bool
	// Inference is Keras' training=False: the layer runs as in prediction even while the model trains.
	// Its weights may still be trained.
	Inference           bool
	ActivityRegularizer *Regularizer
	Line                int // in the config; 0 if unknown

	random, keepsValues bool
}

// IsRandom reports whether the node's output in training is drawn at random.
func (n *Node) IsRandom() bool { return n.random && !n.Inference }

// KeepsValues reports whether the node, in prediction, at most gives its input another shape.
func (n *Node) KeepsValues() bool { return n.keepsValues }

// NewModel returns a model that has only its input, named input_layer.
func NewModel(name string, input Shape) (*Model, error) {
	if err := checkShape(input); err != nil {
		return nil, fmt.Errorf("the input %w", err)
	}
	return &Model{Name: name, Nodes: []*Node{{Name: "input_layer", Class: InputClass, Shape: input, Trainable: true}}}, nil
}

// Input returns the first node.
func (m *Model) Input() *Node { return m.Nodes[0] }

// Output returns the last node.
func (m *Model) Output() *Node { return m.Nodes[len(m.Nodes)-1] }

// Node returns the node of that name, or nil.
func (m *Model) Node(name string) *Node {
	for _, node := range slices.Backward(m.Nodes) {
		if node.Name == name {
			return node
		}
	}
	return nil
}

// Find is [Model.Node] for a name that a user typed: the error names the nearest layer.
func (m *Model) Find(name string) (*Node, error) {
	if node := m.Node(name); node != nil {
		return node, nil
	}
	names := make([]string, len(m.Nodes))
	for i, node := range m.Nodes {
		names[i] = node.Name
	}
	name, err := schema.Choose("layer name", name, names)
	return m.Node(name), err
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.\-]{0,199}$`)

// Add appends a layer, which takes the last one's output unless its `inputs` name others. Any layer
// also takes name, trainable, training and activity_regularizer. An Input layer or an input_shape
// is only checked against the model's input.
func (m *Model) Add(spec config.Spec) (*Node, error) {
	if _, err := schema.Choose("", spec.Name, []string{"Input", InputClass}); err == nil {
		return m.Input(), m.describeInput(spec)
	}
	if len(m.Nodes) > MaxLayers {
		return nil, spec.Errorf("a model may have at most %d layers", MaxLayers)
	}
	common, own := spec.Split("name", "inputs", "trainable", "training", "activity_regularizer", "input_shape", "dtype")
	layer, class, err := registry.Build(own)
	if err != nil {
		return nil, err
	}
	restoreDefaults(layer, registry.Types[class]())
	place := With{Inputs: []string{m.Output().Name}}
	if err := common.Decode(&place); err != nil {
		return nil, err
	}
	if place.Training != nil && *place.Training {
		return nil, spec.Errorf("training must be false or left out, got true; no layer runs in training mode during prediction")
	}
	node := &Node{Class: class, Layer: layer, Trainable: place.Trainable == nil || *place.Trainable, Inference: place.Training != nil,
		ActivityRegularizer: place.ActivityRegularizer, Line: spec.Line}
	if err := m.connect(node, place); err != nil {
		return nil, spec.Errorf("%w", err)
	}
	m.Nodes = append(m.Nodes, node)
	return node, nil
}

func (m *Model) connect(node *Node, place With) (err error) {
	if node.Name, err = m.nameFor(node.Class, place.Name); err != nil {
		return err
	}
	for _, name := range place.Inputs {
		input, err := m.Find(name)
		if err != nil {
			return fmt.Errorf("inputs must be layers listed earlier: %w", err)
		}
		node.Inputs = append(node.Inputs, input)
	}
	// Keras ignores an input_shape on any layer but the first.
	if len(m.Nodes) == 1 {
		if err := m.checkInputShape(place.InputShape); err != nil {
			return err
		}
	}
	if err := node.build(); err != nil {
		return err
	}
	parameters, _ := m.Parameters()
	for _, weight := range node.Weights {
		count, err := tf.Elements(weight.Shape)
		if parameters += count; err != nil || parameters > maxParameters {
			return fmt.Errorf("a model may have at most %d parameters, and this %s has shape %v; pool more before it",
				maxParameters, weight.Name, []int(weight.Shape))
		}
		if err := errors.Join(weight.Initializer.check(weight.Shape), weight.Constraint.check(weight.Shape)); err != nil {
			return fmt.Errorf("%s: %w", weight.Name, err)
		}
	}
	return nil
}

func (m *Model) describeInput(spec config.Spec) error {
	var input struct {
		Shape []int  `yaml:"shape" alias:"input_shape"`
		Name  string `yaml:"name"`
		DType string `yaml:"dtype" choices:"float32"`
	}
	if err := spec.Decode(&input); err != nil {
		return err
	}
	err := m.checkInputShape(input.Shape)
	if len(m.Nodes) > 1 {
		err = errors.New("must be the first layer")
	}
	if err == nil && input.Name != "" && input.Name != m.Input().Name {
		m.Input().Name, err = m.nameFor(InputClass, input.Name)
	}
	if err != nil {
		return spec.Errorf("%w", err)
	}
	return nil
}

func (m *Model) checkInputShape(stated Shape) error {
	if stated != nil && !slices.Equal(stated, m.Input().Shape) {
		return fmt.Errorf("the input shape is %v, but the images have %v; change it, or preprocess.target_size or color_mode",
			stated, m.Input().Shape)
	}
	return nil
}

func (m *Model) nameFor(class, stated string) (string, error) {
	switch {
	case stated == "":
		base := schema.SnakeCase(class)
		taken := map[string]bool{}
		for _, node := range m.Nodes {
			taken[node.Name] = true
		}
		name := base
		for i := 1; taken[name]; i++ {
			name = fmt.Sprintf("%s_%d", base, i)
		}
		return name, nil
	case !validName.MatchString(stated):
		return "", fmt.Errorf("a name must start with a letter or digit and hold at most 200 of those, _ . and -, got %q", stated)
	case m.Node(stated) != nil:
		return "", fmt.Errorf("each layer needs its own name, and %q is taken", stated)
	}
	return stated, nil
}

func checkShape(shape Shape) error {
	if count, err := tf.Elements(shape); err != nil || count == 0 || len(shape) == 0 || len(shape) > maxRank {
		return fmt.Errorf("must have 1 to %d dimensions and 1 to %d values for each image, got shape %v", maxRank, tf.MaxElements, shape)
	}
	return nil
}

// Check reports a model without layers, or a layer whose output does not reach the model's.
func (m *Model) Check() error {
	if len(m.Nodes) < 2 {
		return schema.Errorf("model.layers", "needs at least one layer")
	}
	consumers := m.Consumers()
	for _, node := range m.Nodes[:len(m.Nodes)-1] {
		if len(consumers[node]) == 0 {
			return &config.Error{Line: node.Line, Key: node.Class,
				Err: fmt.Errorf("no layer takes the output of %q; name it in a later layer's inputs, or remove it", node.Name)}
		}
	}
	return nil
}

// Consumers returns, for each node, the nodes that take its output, once for each use.
func (m *Model) Consumers() map[*Node][]*Node {
	consumers := map[*Node][]*Node{}
	for _, node := range m.Nodes {
		for _, input := range node.Inputs {
			consumers[input] = append(consumers[input], node)
		}
	}
	return consumers
}

// MaxBatch returns the most images that can pass through the model at once.
func (m *Model) MaxBatch() int {
	largest := 1
	for _, node := range m.Nodes {
		largest = max(largest, node.Shape.Size())
	}
	return tf.MaxElements / largest
}
