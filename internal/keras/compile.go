package keras

import (
	"maps"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/schema"
)

var (
	optimizerClasses = strings.Fields("SGD Adam AdamW RMSprop Adadelta Adagrad Adamax Nadam Muon")
	lossClasses      = strings.Fields("CategoricalCrossentropy SparseCategoricalCrossentropy BinaryCrossentropy")
	// optimizerArguments are those that mean the same in every Keras.
	optimizerArguments = strings.Fields(`learning_rate momentum nesterov beta_1 beta_2 epsilon amsgrad rho centered weight_decay
		clipnorm clipvalue global_clipnorm`)
	lossArguments = []string{"from_logits", "label_smoothing"}
)

// ParseCompile reads a training_config, or a document that has one as its training_config or
// compile_config. It is nil unless the loss is one of the cross-entropies. A custom optimizer
// becomes Keras' default, and a learning-rate schedule the optimizer's default rate.
func ParseCompile(text []byte) *config.Compile {
	stored, storedLoss := storedCompile(text)
	loss, known := parseSpec(storedLoss, lossClasses, lossArguments)
	if !known {
		return nil
	}
	loss.Args["from_logits"] = loss.Args["from_logits"] == true
	compile := config.Default().Compile
	compile.Loss = &loss
	for _, key := range []string{"optimizer", "optimizer_config"} {
		if optimizer, known := parseSpec(stored[key], optimizerClasses, optimizerArguments); known {
			compile.Optimizer = optimizer
		}
	}
	return &compile
}

// HasOtherLoss reports whether what [ParseCompile] reads has a loss that is none of the cross-entropies.
func HasOtherLoss(text []byte) bool {
	_, storedLoss := storedCompile(text)
	_, known := parseSpec(storedLoss, lossClasses, nil)
	return storedLoss != nil && !known
}

func storedCompile(text []byte) (stored object, loss any) {
	stored, _ = parseObject("", text)
	for _, key := range []string{"training_config", "compile_config"} {
		if stored.child(key) != nil {
			stored = stored.child(key)
		}
	}
	if list := asList(stored["loss"]); len(list) == 1 {
		return stored, list[0]
	}
	return stored, stored["loss"]
}

// parseSpec reads a name, a function or an object, if it is one of the classes.
func parseSpec(stored any, classes, arguments []string) (config.Spec, bool) {
	name, _ := stored.(string)
	fields := asObject(stored)
	if fields != nil {
		if name = strings.TrimPrefix(fields.class(), "Custom>"); name == "function" {
			name = fields.text("config")
		}
	}
	class, err := schema.Choose("", name, classes)
	args := config.Args(plainArguments(fields.config(), arguments))
	if rate, given := fields.config()["lr"].(float64); given {
		args["learning_rate"] = rate
	}
	return config.Named(class, args), err == nil
}

// plainArguments keeps the given arguments where they are set to a number or a truth value.
func plainArguments(all map[string]any, names []string) map[string]any {
	kept := map[string]any{}
	for name, value := range all {
		switch value.(type) {
		case bool, int, float64:
			if slices.Contains(names, name) {
				kept[name] = value
			}
		}
	}
	return kept
}

// trainingConfig returns the arguments of Keras' compile, or nil if they are not known.
func trainingConfig(compile *config.Compile, d dialect) object {
	if compile == nil || compile.Loss == nil {
		return nil
	}
	lossClass, lossErr := schema.Choose("", compile.Loss.Name, lossClasses)
	class, optimizerErr := schema.Choose("", compile.Optimizer.Name, optimizerClasses)
	if lossErr != nil || optimizerErr != nil {
		return nil
	}
	loss, optimizer := plainArguments(compile.Loss.Args, lossArguments), plainArguments(compile.Optimizer.Args, optimizerArguments)
	if lossClass == "SparseCategoricalCrossentropy" {
		delete(loss, "label_smoothing")
	}
	for _, off := range []string{"weight_decay", "clipnorm", "clipvalue", "global_clipnorm"} {
		if value := optimizer[off]; (value == 0 || value == 0.0) && (class != "AdamW" && class != "Muon" || off != "weight_decay") {
			delete(optimizer, off)
		}
	}
	for name, value := range optimizer {
		if whole, isInt := value.(int); isInt {
			optimizer[name] = float64(whole)
		}
		if number, isNumber := optimizer[name].(float64); isNumber {
			optimizer[name] = pythonFloat(number)
		}
	}
	metrics := []any{"accuracy"}
	if d == keras2 && lossClass == "SparseCategoricalCrossentropy" { // in a file, Keras 2 takes that word to mean one-hot labels
		metrics[0] = d.serialize("keras.metrics", "SparseCategoricalAccuracy", object{"name": "accuracy"})
	}
	for _, metric := range compile.Metrics {
		if metric.Name == "BinaryAccuracy" { // for several outputs, Keras takes "accuracy" to mean one class
			metrics[0] = d.serialize("keras.metrics", metric.Name, object{"name": "binary_accuracy"})
		}
		// With whole numbers for labels, Keras cannot compute the metrics that take each output on its own.
		if strings.HasSuffix(metric.Name, "TopKCategoricalAccuracy") ||
			slices.Contains([]string{"Precision", "Recall", "AUC"}, metric.Name) && lossClass != "SparseCategoricalCrossentropy" {
			metrics = append(metrics, d.serialize("keras.metrics", metric.Name, maps.Clone(metric.Args)))
		}
	}
	training := object{"loss": d.serialize("keras.losses", lossClass, loss), "metrics": metrics, "loss_weights": nil, "weighted_metrics": nil}
	if d == keras3 {
		training["optimizer"] = d.serialize("keras.optimizers", class, optimizer)
		return training
	}
	// Keras 2 knows weight decay only beside a mark that Keras 3 refuses, so an H5 file cannot state it.
	delete(optimizer, "weight_decay")
	if class == "Muon" { // Keras 2 has none
		class, optimizer = "Adam", object{}
	}
	training["optimizer_config"] = d.serialize("", strings.TrimSuffix(class, "W"), optimizer)
	return training
}
