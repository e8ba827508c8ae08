package keras

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/keras/internal/hdf5"
)

// Tensor is a stored array. Its values are read only once its shape is known to fit.
type Tensor struct {
	Name  string // its last element is the kind of weight, where the format keeps that
	Shape []int
	Read  func() ([]float32, error)
	int8  bool
}

func tensorIn(file *hdf5.File, name string) (Tensor, error) {
	array, err := file.Array(name)
	return Tensor{name, array.Shape, array.Read, array.Int8}, err
}

// StoredLayer is the weights of one layer in a file.
type StoredLayer struct {
	Name    string
	Tensors []Tensor
}

// weightKinds lists the names of weights in the order in which any one layer has them.
var weightKinds = strings.Fields(`depthwise_kernel pointwise_kernel kernel bias gamma beta moving_mean moving_variance mean variance count alpha
	kernel_scale lora_kernel_a lora_kernel_b`)

// SortWeights keeps the tensors whose names are those of a layer's weights, in Keras' order.
func SortWeights(tensors []Tensor) []Tensor {
	rank := func(t Tensor) int { return slices.Index(weightKinds, path.Base(t.Name)) }
	projection := func(t Tensor) int { return slices.Index(projections, path.Base(path.Dir(t.Name))) }
	tensors = slices.DeleteFunc(tensors, func(t Tensor) bool { return rank(t) < 0 })
	slices.SortStableFunc(tensors, func(a, b Tensor) int { return cmp.Or(projection(a)-projection(b), rank(a)-rank(b)) })
	return tensors
}

// SplitByLayer groups tensors named layer/weight, in the order in which the layers first appear.
func SplitByLayer(tensors []Tensor) []StoredLayer {
	var split []StoredLayer
	place := map[string]int{}
	for _, tensor := range tensors {
		name := path.Dir(tensor.Name)
		if _, seen := place[name]; !seen {
			place[name], split = len(split), append(split, StoredLayer{Name: name})
		}
		split[place[name]].Tensors = append(split[place[name]].Tensors, tensor)
	}
	return joinProjections(split)
}

// fill gives a layer its stored weights.
func (p *part) fill(stored StoredLayer) error {
	weights := p.node.Weights
	var err error
	if stored.Tensors, err = p.withPlainKernel(stored.Tensors); err != nil {
		return fmt.Errorf("layer %q: %w", p.name, err)
	}
	for i, tensor := range stored.Tensors {
		if i >= len(weights) {
			return fmt.Errorf("the stored tensor %s is unused: layer %q has only %d weights", tensor.Name, p.name, len(weights))
		}
		if !slices.Equal(tensor.Shape, weights[i].Shape) {
			return fmt.Errorf("weight %s/%s has shape %v, but the stored tensor %s has %v",
				p.name, weights[i].Name, []int(weights[i].Shape), tensor.Name, tensor.Shape)
		}
	}
	if have := len(stored.Tensors); have < len(weights) {
		return fmt.Errorf("weight %s/%s is missing from the file", p.name, weights[have].Name)
	}
	for i, tensor := range stored.Tensors {
		values, err := tensor.Read()
		if err != nil {
			return err
		}
		weights[i].Values = values
	}
	return nil
}

func unusedLayer(stored StoredLayer) error {
	return fmt.Errorf("the stored layer %q, with the tensor %s, has no place in the model", stored.Name, stored.Tensors[0].Name)
}

// FillInOrder gives the layers that have weights, in Keras' order and with nested models opened up,
// those of the stored layers in turn.
func (a *Architecture) FillInOrder(stored []StoredLayer) error {
	leaves := a.root.leaves()
	for i, leaf := range leaves {
		var next StoredLayer
		if i < len(stored) {
			next = stored[i]
		}
		if err := leaf.fill(next); err != nil {
			return err
		}
	}
	if len(stored) > len(leaves) && !a.mayOmitTop {
		return unusedLayer(stored[len(leaves)])
	}
	return nil
}

// FillByName gives each layer the weights that are stored under its name. Layers that Keras named
// itself, such as conv2d_7, are matched by the order of their numbers, which depend on what else its
// process had built.
func (a *Architecture) FillByName(stored []StoredLayer) error {
	leaves := a.root.leaves()
	matched := matchNames(leaves, stored)
	free := map[string][]int{}
	for i, layer := range stored {
		base, _ := splitNumber(path.Base(layer.Name))
		free[base] = append(free[base], i)
	}
	for _, leaf := range slices.SortedStableFunc(slices.Values(leaves), func(a, b *part) int { return compareNumbers(a.name, b.name) }) {
		base, _ := splitNumber(leaf.name)
		if class, _ := splitNumber(leaf.key); base == class && len(free[base]) > 0 {
			first := slices.MinFunc(free[base], func(i, j int) int { return compareNumbers(stored[i].Name, stored[j].Name) })
			matched[leaf], free[base] = first, slices.DeleteFunc(free[base], func(i int) bool { return i == first })
		} else if base == class {
			delete(matched, leaf)
		}
	}
	used, last := map[int]bool{}, len(stored)
	if a.mayOmitTop {
		last = 0
	}
	for _, leaf := range leaves {
		at, found := matched[leaf]
		if !found {
			return leaf.fill(StoredLayer{})
		}
		if err := leaf.fill(stored[at]); err != nil {
			return err
		}
		used[at], last = true, max(last, at)
	}
	for i, layer := range stored[:last] {
		if !used[i] {
			return unusedLayer(layer)
		}
	}
	return nil
}

// matchNames finds, for as many layers as it can, the stored layer of the same name. A stored name
// may begin with those of the models around it.
func matchNames(leaves []*part, stored []StoredLayer) map[*part]int {
	waiting := map[string][]*part{}
	for _, leaf := range leaves {
		waiting[leaf.name] = append(waiting[leaf.name], leaf)
	}
	matched := map[*part]int{}
	for i, layer := range stored {
		for name, more := layer.Name, true; more; _, name, more = strings.Cut(name, "/") {
			if len(waiting[name]) == 1 { // a name that two layers share says nothing
				matched[waiting[name][0]] = i
				delete(waiting, name)
				break
			}
		}
	}
	return matched
}

var numberAtEnd = regexp.MustCompile(`_(\d{1,9})$`)

// splitNumber undoes [numbered].
func splitNumber(name string) (base string, count int) {
	found := numberAtEnd.FindStringSubmatch(name)
	if found == nil {
		return name, 0
	}
	count, _ = strconv.Atoi(found[1])
	return strings.TrimSuffix(name, found[0]), count
}

func compareNumbers(a, b string) int {
	_, first := splitNumber(a)
	_, second := splitNumber(b)
	return cmp.Compare(first, second)
}
