package keras

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

const attentionClass = "MultiHeadAttention"

// projections are the layers inside a MultiHeadAttention, in the order of its weights, and
// projectionAttributes the attributes that hold them. Some versions put an underscore before those.
var (
	projections          = []string{"query", "key", "value", "attention_output"}
	projectionAttributes = []string{"query_dense", "key_dense", "value_dense", "output_dense"}
)

// IsProjection reports whether an attribute of a layer holds one of a MultiHeadAttention's projections.
func IsProjection(attribute string) bool {
	return slices.Contains(projectionAttributes, strings.TrimPrefix(attribute, "_"))
}

// attentionOperands returns the query, the value and the key, if there is one, however a call passed them.
func (f *functional) attentionOperands(use call) ([]operand, error) {
	for keyword := range strings.FieldsSeq("attention_mask query_mask value_mask key_mask use_causal_mask return_attention_scores") {
		if stated := use.keywords[keyword]; stated != nil && stated != false {
			return nil, fmt.Errorf("is called with %s, which is not supported; %s", keyword, runAsSavedModel)
		}
	}
	operands := slices.Clone(use.operands)
	for _, keyword := range []string{"query", "value", "key"} {
		if source, isTensor := asReference(use.keywords[keyword]); isTensor {
			next, err := f.resolve(source)
			if err != nil {
				return nil, err
			}
			operands = append(operands, next)
		}
	}
	for len(operands) > 0 && operands[len(operands)-1].node == nil && operands[len(operands)-1].constant == nil {
		operands = operands[:len(operands)-1] // a None
	}
	if len(operands) < 2 || len(operands) > 3 {
		return nil, errors.New("must be called with a query, a value and at most a key; " + runAsSavedModel)
	}
	return operands, nil
}

// joinProjections makes one layer of the stored projections of each MultiHeadAttention. Their kernels
// have more axes than those of Dense layers with the same names.
func joinProjections(split []StoredLayer) (joined []StoredLayer) {
	for len(split) > 0 {
		next, count := StoredLayer{Name: path.Dir(split[0].Name)}, len(projections)
		for i, projection := range projections {
			if i == len(split) || split[i].Name != path.Join(next.Name, projection) || len(split[i].Tensors[0].Shape) < 3 {
				next, count = split[0], 1
				break
			}
			next.Tensors = append(next.Tensors, split[i].Tensors...)
		}
		joined, split = append(joined, next), split[count:]
	}
	return joined
}

// groupOf returns the group of a layer's weight in a .weights.h5 file, within that of the layer.
func groupOf(weight string) string {
	if at := slices.Index(projections, path.Dir(weight)); at >= 0 {
		return path.Join(projectionAttributes[at], "vars")
	}
	return "vars"
}

// groupsOfLayer takes a group of a .weights.h5 file that holds weights. It returns the group of their
// layer and all of that layer's groups with weights, which are several for a query's projection.
func groupsOfLayer(group string) (layer string, all []string) {
	prefix, isQuery := strings.CutSuffix(group, projectionAttributes[0])
	if !isQuery || !IsProjection(path.Base(group)) {
		return group, []string{group}
	}
	for _, attribute := range projectionAttributes {
		all = append(all, prefix+attribute)
	}
	return path.Dir(group), all
}
