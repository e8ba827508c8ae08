package savedmodels

import (
	"errors"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/graph/tfbuild"
	"github.com/staghorn-ml/staghorn/preprocessing"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/bundle"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/decoding"
	"github.com/staghorn-ml/staghorn/savedmodels/internal/ends"
)

// CheckBytesSignature returns the reason why the SavedModel that [Description.Save] writes lacks the signature
// serving_bytes, which takes the bytes of JPEG and PNG files. It returns nil if the signature is written.
func (d *Description) CheckBytesSignature() error {
	_, err := d.recipeForBytes()
	return err
}

func (d *Description) recipeForBytes() (*preprocessing.Recipe, error) {
	if d.Model == nil {
		return nil, errors.New("the model's layers are not known, so its graph is copied as it is")
	}
	c := &Classifier{Description: *d}
	if err := c.compileRecipe(nil); err != nil {
		return nil, err
	}
	return c.Recipe, decoding.Check(c.Recipe)
}

// addBytesSignature adds a second pass over the network's variables, so that the first stays one that
// converters can take.
func addBytesSignature(net network.Network, recipe *preprocessing.Recipe, export *bundle.Export) {
	g, shape := net.Graph.Scope(bundle.BytesSignature), recipe.Shape()
	normalizing, err := ends.Normalizing(recipe)
	if g.Fail(err); err != nil {
		return
	}
	export.Files = g.Placeholder(bundle.BytesInput, tf.String, -1)
	images := bundle.Map(g, export.Files, shape[:], func(g *tf.Graph, file tf.Value) tf.Value { return decoding.Prepare(g, recipe, file) })
	net.Graph, net.Input = g, g.Reshape(tfbuild.Apply(g, normalizing, images), net.Model.Input().Shape.Batched()...)
	export.OutputOfFiles = net.Forward(network.Mode{}).Output
}
