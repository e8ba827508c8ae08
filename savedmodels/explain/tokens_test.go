package explain

import (
	"image"
	"image/draw"
	"slices"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// transformer returns an explainer for a model whose weights are all 1, whose attention is even, and in
// which bright patches speak for class 1. Two tokens come before those of the 4x2 patches.
func transformer(t *testing.T, head, layer string) *Explainer {
	const attention = "MultiHeadAttention: {num_heads: 1, key_dim: 1, use_bias: false, name: "
	var specs []config.Spec
	for text := range strings.SplitSeq("Conv2D: {filters: 1, kernel_size: [4, 8], strides: [4, 8], use_bias: false}; Reshape: [-1, 1]; "+
		"ZeroPadding1D: {padding: [2, 0], name: tokens}; "+attention+"first}; Add: {inputs: [tokens, first], name: block1}; "+
		attention+"second}; Add: {inputs: [block1, second], name: block2}; "+head, "; ") {
		specs = append(specs, spec(t, text))
	}
	classifier := brightness(t, "", specs...)
	for _, name := range []string{"first", "second"} {
		clear(classifier.Model.Node(name).Weights[0].Values)
	}
	if both := classifier.Model.Node("both"); both != nil {
		classifier.Model.Output().Weights[0].Values[0] = 0
	}
	return start(t, classifier, layer)
}

func TestHeatFallsOnTheTokenThatCounts(t *testing.T) {
	photo := image.NewGray(image.Rect(0, 0, 16, 16))
	draw.Draw(photo, image.Rect(8, 4, 16, 8), image.White, image.Point{}, draw.Src)
	const classToken = "Cropping1D: {cropping: [0, 9], name: "
	for name, c := range map[string]struct{ head, layer, read string }{
		"class token":  {classToken + "a}", "", "second, block2"},
		"mean patches": {"Cropping1D: {cropping: [2, 0]}; GlobalAveragePooling1D", "", "second, block2"},
		"only the earlier of two class tokens": {classToken + "a}; " + classToken + "b, inputs: block1}; Concatenate: {inputs: [a, b], name: both}",
			"", "first, block1, second, block2"},
		"Grad-CAM": {classToken + "a}", "tokens", "tokens"},
	} {
		e := transformer(t, c.head, c.layer)
		got, err := e.Explain(t.Context(), pngOf(t, photo), 1)
		testkit.Must(t, err)
		if heat := got.Heat; e.Layer != c.read || heat.Height != 4 || heat.Width != 2 || heat.Values[3] != 1 || slices.Max(slices.Delete(heat.Values, 3, 4)) > 0.5 {
			t.Errorf("%s: got %+v at %s, want heat in the second row and column, at %s", name, heat, e.Layer, c.read)
		}
	}
}
