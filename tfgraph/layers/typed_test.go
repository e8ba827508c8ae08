package layers_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

func TestTypedAndNamedLayersBuildTheSameModel(t *testing.T) {
	named, err := modelOf(layers.Shape{12, 12, 3}, `{Rescaling: 0.5}, {Normalization: {mean: 1, variance: [1, 2, 3]}}, {RandomRotation: {factor: 0.1, seed: 0}},
		{ZeroPadding2D: 0}, ZeroPadding2D, {Conv2D: {filters: 4, kernel_size: 3, name: a, trainable: false, kernel_initializer: he_normal}},
		{SeparableConv2D: {filters: 4, kernel_size: [3, 1], padding: same, use_bias: false, depthwise_constraint: {MaxNorm: {max_value: 3}}}},
		{BatchNormalization: {momentum: 0, center: false, training: false, name: b}}, {Add: {inputs: [a, b]}}, LeakyReLU, {LeakyReLU: 0},
		{AveragePooling2D: {strides: 1}}, {Dropout: 0}, GlobalMaxPooling2D,
		{Dense: {units: 2, activation: softmax, activity_regularizer: {l1: 0.1}, bias_initializer: {Constant: {value: 2}}}}`)
	testkit.Must(t, err)
	specs := layers.Specs(
		layers.Rescaling{Scale: []float64{0.5}},
		layers.Normalization{Mean: []float64{1}, Variance: []float64{1, 2, 3}},
		layers.RandomRotation{Factor: layers.Span{-0.1, 0.1}, Seed: new(int64(0))},
		layers.ZeroPadding2D{Padding: &[2][2]int{}},
		&layers.ZeroPadding2D{},
		layers.With{Name: "a", Trainable: new(false),
			Layer: layers.Conv2D{Filters: 4, KernelSize: [2]int{3, 3}, KernelInitializer: layers.Initializer{Name: "HeNormal"}}},
		layers.SeparableConv2D{Filters: 4, KernelSize: [2]int{3, 1}, Padding: "same", UseBias: new(false),
			DepthwiseConstraint: &layers.Constraint{Name: "MaxNorm", Args: config.Args{"max_value": 3}}},
		layers.With{Name: "b", Training: new(false), Layer: layers.BatchNormalization{Momentum: new(0.0), Center: new(false)}},
		layers.With{Inputs: []string{"a", "b"}, Layer: layers.Add{}},
		layers.LeakyReLU{},
		layers.LeakyReLU{NegativeSlope: new(0.0)},
		layers.AveragePooling2D{Strides: &[2]int{1, 1}},
		layers.Dropout{},
		layers.GlobalMaxPooling2D{},
		layers.With{ActivityRegularizer: &layers.Regularizer{L1: 0.1}, Layer: layers.Dense{Units: 2, Activation: layers.ActivationSoftmax,
			BiasInitializer: layers.Initializer{Name: "Constant", Args: config.Args{"value": 2}}}},
	)
	typed, err := layers.NewModel("test", layers.Shape{12, 12, 3})
	testkit.Must(t, err)
	for i, spec := range specs {
		got, err := typed.Add(spec)
		testkit.Must(t, err)
		want := named.Nodes[i+1]
		if want.Line = 0; !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v with %+v, want %+v with %+v", got, got.Layer, want, want.Layer)
		}
	}
}

func TestNoStatedZeroIsTakenForADefault(t *testing.T) {
	for _, entry := range layers.Catalogs()[0].Entries {
		for _, key := range entry.Keys {
			element := key.Value.Type()
			for element.Kind() == reflect.Array {
				element = element.Elem()
			}
			kind := element.Kind()
			zeroIsValid := kind == reflect.Bool || (kind == reflect.Int || kind == reflect.Float64) && key.AllowsZero && key.Name != "axis"
			if zeroIsValid && !key.Required && !key.Value.IsZero() {
				t.Errorf("%s.%s must be a pointer, as its default is not zero", entry.Name, key.Field)
			}
		}
	}
}

func TestNullLeavesADefault(t *testing.T) {
	model, err := modelOf(layers.Shape{4}, `{Dense: {units: 2, use_bias: null, trainable: null}}, {Normalization: {axis: null}}`)
	testkit.Must(t, err)
	if dense, mean := model.Nodes[1], model.Output().Weights[0]; len(dense.TrainedWeights()) != 2 || len(mean.Shape) != 0 {
		t.Errorf("got %d trained weights and a mean of shape %v, want 2 and a scalar", len(dense.TrainedWeights()), mean.Shape)
	}
}

func TestTypedLayersAreChecked(t *testing.T) {
	for want, layer := range map[string]layers.Layer{
		"filters: must be at least 1": layers.Conv2D{KernelSize: [2]int{1, 1}},
		`unknown initializer "Hee"`:   layers.Dense{Units: 1, KernelInitializer: layers.Initializer{Name: "Hee"}},
		`unknown layer "nil"`:         layers.With{Name: "empty"},
		"target_shape must hold":      layers.Reshape{},
	} {
		model, err := layers.NewModel("test", layers.Shape{4, 4, 3})
		testkit.Must(t, err)
		if _, err := model.Add(layers.Specs(layer)[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
