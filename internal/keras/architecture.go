package keras

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/schema"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// Architecture is a model that waits for its weights, with the nesting that it had in Keras.
type Architecture struct {
	Model *layers.Model
	root  *part
	// mayOmitTop lets a file go on with layers after the model's last.
	mayOmitTop bool
}

// part is a layer or a nested model as Keras sees it.
type part struct {
	name  string
	key   string       // its group in a .weights.h5 file: its class, and a count among its model's layers
	node  *layers.Node // nil for a model
	parts []*part      // of a model: those that hold weights, in Keras' order
	seen  map[string]int
	// loraScale is the factor on a layer's low-rank update; 0 unless its config states one.
	loraScale float32
}

// hold notes a model's next layer. inner is nil for one without weights, which still counts.
func (p *part) hold(class string, inner *part) {
	if class == "Model" {
		class = "Functional"
	}
	if p.seen == nil {
		p.seen = map[string]int{}
	}
	if inner != nil {
		inner.key = numbered(schema.SnakeCase(class), p.seen[class])
		p.parts = append(p.parts, inner)
	}
	p.seen[class]++
}

// numbered returns Keras' name for the one after count others: dense, dense_1, dense_2.
func numbered(base string, count int) string {
	if count == 0 {
		return base
	}
	return fmt.Sprintf("%s_%d", base, count)
}

func (p *part) leaves() []*part {
	if p.node != nil {
		return []*part{p}
	}
	var leaves []*part
	for _, inner := range p.parts {
		leaves = append(leaves, inner.leaves()...)
	}
	return leaves
}

// partOf returns nil for a node without weights.
func partOf(name string, node *layers.Node) *part {
	if len(node.Weights) == 0 {
		return nil
	}
	return &part{name: name, node: node}
}

// Flat returns the Architecture of a model that Keras would have built without nesting.
func Flat(model *layers.Model) *Architecture {
	root := &part{}
	for _, node := range model.InKerasOrder() {
		root.hold(node.Class, partOf(node.Name, node))
	}
	return &Architecture{Model: model, root: root}
}

// Base is [Flat] for a model whose weights may come from a file that has a top as well.
func Base(model *layers.Model) *Architecture {
	base := Flat(model)
	base.mayOmitTop = true
	return base
}

// Image is the height, width and channels to use where a model leaves them open; 0 is not stated.
type Image [3]int

// ErrOpenSize is wrapped by the error for a model whose image size is neither stored nor stated.
var ErrOpenSize = errors.New("the model takes images of any size; state preprocess.target_size")

// ParseArchitecture reads what Keras' to_json writes, or the model_config of a file. version is that
// of the Keras that wrote it, where the JSON does not say.
func ParseArchitecture(text []byte, version string, image Image) (*Architecture, error) {
	model, err := parseObject("the architecture", text)
	if err != nil {
		return nil, err
	}
	version = cmp.Or(model.text("keras_version"), version)
	if strings.HasPrefix(version, "1.") || strings.HasPrefix(version, "0.") {
		return nil, fmt.Errorf("was written by Keras %s; versions from 2.0 on can be read", version)
	}
	if !isModel(model) {
		return nil, fmt.Errorf("holds no layer graph: %q is a subclassed model, whose layers are joined by Python code; "+
			"write it as a SavedModel with model.export(FOLDER), which can be run", model.class())
	}
	shape, err := inputShape(model, image)
	if err != nil {
		return nil, err
	}
	flat, err := layers.NewModel(model.name(), shape)
	if err != nil {
		return nil, err
	}
	// Keras 3's to_json states no version, but only that version writes batch_shape.
	isKeras3 := strings.HasPrefix(version, "3.") || layersOf(model)[0].config()["batch_shape"] != nil
	var minor int
	_, _ = fmt.Sscanf(version, "3.%d", &minor) // a file without a version counts as an early one
	b := &builder{model: flat, taken: map[string]int{}, keras3: isKeras3, storesDefaults: isKeras3 && minor < 16}
	flat.Input().Name = b.uniqueName(inputName(model))
	_, root, err := b.addModel(model, operand{node: flat.Input()}, setting{trainable: true})
	if err != nil {
		return nil, err
	}
	return &Architecture{Model: flat, root: root}, flat.Check()
}

func isModel(layer object) bool {
	return slices.Contains([]string{"Sequential", "Functional", "Model"}, layer.class()) && !layer.isCustom() && len(layersOf(layer)) > 0
}

func layersOf(model object) []object {
	listed := asList(model["config"]) // a Sequential up to Keras 2.2.2
	if listed == nil {
		listed = asList(model.config()["layers"])
	}
	found := make([]object, len(listed))
	for i, layer := range listed {
		found[i] = asObject(layer)
	}
	return found
}

func inputName(model object) string {
	if first := layersOf(model)[0]; first.class() == layers.InputClass {
		return first.name()
	}
	return "input_layer"
}

// storedShape returns a model's input shape with its batch size, from wherever its Keras kept it.
func storedShape(layer object) []any {
	var inner any
	if isModel(layer) {
		inner = storedShape(layersOf(layer)[0])
	}
	settings := layer.config()
	for _, shape := range []any{settings["batch_input_shape"], settings["batch_shape"], inner,
		settings["build_input_shape"], layer["build_input_shape"], layer.child("build_config")["input_shape"]} {
		if len(asList(shape)) > 1 {
			return asList(shape)
		}
	}
	return nil
}

func inputShape(model object, image Image) (layers.Shape, error) {
	stored := storedShape(model)
	if stored == nil {
		stored = make([]any, 4)
	}
	if image[0] == 0 {
		image[0], image[1] = leadingResize(model)
	}
	image[2] = cmp.Or(image[2], 3)
	shape := make(layers.Shape, len(stored)-1)
	for axis, size := range stored[1:] {
		length, known := size.(float64)
		switch {
		case known:
			shape[axis] = int(length)
		case len(shape) == 3 && image[axis] > 0:
			shape[axis] = image[axis]
		default:
			return nil, ErrOpenSize
		}
	}
	return shape, nil
}

// leadingResize returns the size to which a model's first layer resizes images, or zeros.
func leadingResize(model object) (height, width int) {
	for _, layer := range layersOf(model) {
		switch {
		case isModel(layer):
			return leadingResize(layer)
		case layer.class() == "Resizing":
			rows, _ := layer.config()["height"].(float64)
			columns, _ := layer.config()["width"].(float64)
			return int(rows), int(columns)
		case layer.class() != layers.InputClass && layer.class() != "Rescaling":
			return 0, 0
		}
	}
	return 0, 0
}

var notInName = regexp.MustCompile(`^[^A-Za-z0-9]+|[^A-Za-z0-9_.\-]`)

// safeName returns a name that both Keras versions and [layers.Model] accept.
func safeName(name, fallback string) string {
	name = strings.TrimLeft(notInName.ReplaceAllString(name, "_"), "_")
	return cmp.Or(name[:min(len(name), 180)], fallback)
}
