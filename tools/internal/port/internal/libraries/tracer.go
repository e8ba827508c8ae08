// Package libraries knows what Keras, the image libraries and Python's standard modules do. It gives
// the reader of Python values that stand for images and models, and records each call of fit.
package libraries

import (
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// maxRemarks limits the remarks, the filters and the layers that one value carries.
const maxRemarks = 16

// tracer is the [python.Library] of one try at following a script. It records what the script trains.
type tracer struct {
	*python.Interpreter
	around *Surroundings
	commandLine

	seed          python.Value
	notes         []python.Remark
	fits          []*Fit
	compiled      *Model
	channelsFirst bool

	saved         map[string]savedAt          // by path
	splits        map[string]split            // the folders that the script fills with a share of another
	unknownModels map[*python.Node]*Model     // by the code that they come from
	subclassed    map[*python.Instance]*Model // what instances of Keras' Model stand for, once they are used as such
}

// note tells the user of something that the config does otherwise, once for each text.
func (in *tracer) note(about *python.Node, format string, args ...any) {
	r := python.Remarkf(about, format, args...)
	if len(in.notes) < python.MaxItems/10 && !slices.ContainsFunc(in.notes, func(other python.Remark) bool { return other.Text == r.Text }) {
		in.notes = append(in.notes, r)
	}
}

func (in *tracer) Provides(module python.External) bool { return IsKeras(module) }

func (in *tracer) KeepsDefinition(decorator string) bool {
	return python.Among(decorator, "function dataclass wraps register_keras_serializable abstractmethod")
}

func (in *tracer) OnCall(callee python.Value, c python.Call) (python.Value, bool) {
	switch callee := callee.(type) {
	case *python.Instance:
		if extends(callee.Class, "Model Layer") {
			return in.applyCall(callee, c), true
		}
	case *Object, *Model:
		return in.applyCall(callee, c), true
	case python.Method:
		return in.callMethod(callee, c)
	case python.External:
		if callee.In("builtins") {
			return in.callBuiltin(callee.Last(), c)
		}
		for _, library := range []func(python.External, python.Call) (python.Value, bool){
			in.callMath, in.callOptions, in.callSettings, in.callFiles, in.callSelection, in.callTable, in.callPixels, in.callData, in.callKeras,
		} {
			if result, handled := library(callee, c); handled {
				return result, true
			}
		}
	}
	return nil, false
}

func (in *tracer) callMethod(m python.Method, c python.Call) (python.Value, bool) {
	switch receiver := m.Receiver.(type) {
	case *Model:
		return in.modelMethod(receiver, m.Name, c), true
	case *generator:
		return in.generatorMethod(receiver, m.Name, c), true
	case *Images:
		return in.imagesMethod(receiver, m.Name, c), true
	case *Object:
		return in.objectMethod(receiver, m.Name, c), true
	case *table:
		return receiver.method(m.Name, c), true
	case *parser:
		return in.parserMethod(receiver, m.Name, c), true
	case *python.List:
		if m.Name == "remove" && isHidden(c.First()) {
			return python.Unknown{Origin: c.Origin}, true
		} else if python.Among(m.Name, "pop remove clear") && strings.Contains(c.Origin.Text, ".layers.") {
			in.note(c.Origin, "%s changes only a copy of the list, so the model keeps all its layers, as in Keras", c.Origin.Excerpt())
		}
		return receiver, receiver.Open != nil && python.Among(m.Name, "astype reshape flatten ravel tolist") // an array of labels
	case *python.Dict:
		return nil, false
	case string:
		return in.pathMethod(receiver, m.Name, c)
	case entry:
		return in.entryMethod(receiver, m.Name, c), true
	case ending:
		return receiver, python.Among(m.Name, "lower upper")
	case python.Inherited:
		return nil, python.Among(m.Name, "__init__ build")
	case selector:
		return in.selectorMethod(receiver, m.Name, c)
	case python.Marker:
		return receiver, python.Among(m.Name, "astype reshape flatten ravel squeeze copy tolist items")
	}
	return in.unknownMethod(m, c)
}
