package training

import (
	"fmt"
	"strings"
	"testing"
)

func TestPixelsAreNotScaledTwice(t *testing.T) {
	const layers = "model.layers=[Rescaling: 1/255, Flatten, Dense: 4]"
	saved := train(t, tinyConfig(t, layers, "preprocess.rescale=1", "fit.epochs=1"), Options{}).Dir
	for _, model := range []string{layers, fmt.Sprintf("model={from: %q}", saved)} {
		if _, err := prepare(t.Context(), tinyConfig(t, model)); err == nil || !strings.Contains(err.Error(), "preprocess.rescale: this model begins with its own Rescaling") {
			t.Errorf("%s: got %v", model, err)
		}
		if _, err := prepare(t.Context(), tinyConfig(t, model, "preprocess.preprocess_input=none")); err != nil {
			t.Errorf("%s, meant so: got %v", model, err)
		}
	}
}

func TestOutputsThatCannotBeLogitsAreRefused(t *testing.T) {
	for _, head := range []string{"Flatten, Dense: {units: 1, activation: relu}", "Conv2D: {filters: 2, kernel_size: 1, activation: sigmoid}, GlobalMaxPooling2D"} {
		_, err := prepare(t.Context(), tinyConfig(t, "data.classes=[disc, ring]", "model.layers=["+head+"]"))
		if err == nil || !strings.Contains(err.Error(), "would be trained as logits") {
			t.Errorf("%s: got %v", head, err)
		}
	}
}
