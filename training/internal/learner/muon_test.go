package learner

import (
	"math/rand/v2"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/network"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

// A kernel as large as the image is a Dense layer, which the conformance test holds against Keras.
func TestMuonStepsAConvolutionAsItsMatrix(t *testing.T) {
	changes := func(layers string) observed {
		c, seen := conformanceCase{layers: layers, optimizer: `{Muon: {convolutions: true}}`}, observed{}
		newTrial(t, c, rand.New(rand.NewPCG(1, 1))).observeTraining(t, network.Options{}, seen)
		return seen
	}
	got := changes(`{Conv2D: {filters: 5, kernel_size: [9, 8], kernel_initializer: normal, name: first}}`)
	want := changes(`Flatten, {Dense: {units: 5, kernel_initializer: normal, name: first}}`)
	testkit.Close(t, "the kernel's change", got["change 0"], want["change 0"], 1e-3)
}
