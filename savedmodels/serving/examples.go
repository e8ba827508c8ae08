package serving

import (
	"slices"
	"strconv"

	examplepb "github.com/wamuir/graft/tensorflow/core/example/example_protos_go_proto"
	apipb "github.com/wamuir/graft/tensorflow/serving/apis_go_proto"
	"google.golang.org/protobuf/proto"
)

// Classify and Regress feed a signature serialized tf.Examples.

// runExamples returns the outputs by name, each with a row for each example.
func (q *activeRequest) runExamples(s *signature, input *apipb.Input) (map[string]tensor, error) {
	if len(s.inputs) != 1 || s.inputs[0].dtype != stringType {
		return nil, invalid("the signature %q, of the method %q, takes no examples; call it with predict", s.name, s.method)
	}
	examples := slices.Concat(input.GetExampleList().GetExamples(), input.GetExampleListWithContext().GetExamples())
	if len(examples) == 0 {
		return nil, invalid("'examples' must have at least one example")
	}
	// Two serialized messages in a row read as both merged.
	context, err := proto.Marshal(input.GetExampleListWithContext().GetContext())
	if err != nil {
		return nil, invalid("%v", err)
	}
	if err := q.holdTensor(len(context)*len(examples) + proto.Size(input)); err != nil {
		return nil, err
	}
	serialized := tensor{dtype: stringType, shape: []int{len(examples)}}
	for _, example := range examples {
		own, err := proto.Marshal(example)
		if err != nil {
			return nil, invalid("%v", err)
		}
		serialized.strings = append(serialized.strings, string(context)+string(own))
	}
	outputs, err := q.call(s, []tensor{serialized})
	if err != nil {
		return nil, err
	}
	if commonRows(outputs) != len(examples) {
		return nil, invalid("the outputs of the signature %q must have a row for each of the %d examples", s.name, len(examples))
	}
	named := map[string]tensor{}
	for i, output := range outputs {
		named[s.outputs[i].name] = output
	}
	return named, nil
}

func (q *activeRequest) classifications(s *signature, input *apipb.Input) ([]*apipb.Classifications, error) {
	outputs, err := q.runExamples(s, input)
	if err != nil {
		return nil, err
	}
	scores, hasScores := outputs["scores"]
	classes, hasClasses := outputs["classes"]
	shape := classes.shape
	if hasScores {
		shape = scores.shape
	}
	if len(shape) != 2 || hasScores && scores.dtype != floatType || hasClasses && (classes.dtype != stringType || !slices.Equal(classes.shape, shape)) {
		return nil, invalid(`the signature %q does not classify: it must give float "scores" or string "classes", of shape [examples, classes]`, s.name)
	}
	results := make([]*apipb.Classifications, shape[0])
	for row := range results {
		results[row] = &apipb.Classifications{}
		for i := row * shape[1]; i < (row+1)*shape[1]; i++ {
			class := &apipb.Class{}
			if hasScores {
				class.Score = scores.floats()[i]
			}
			if hasClasses {
				class.Label = classes.strings[i]
			}
			results[row].Classes = append(results[row].Classes, class)
		}
	}
	return results, nil
}

func (q *activeRequest) regressions(s *signature, input *apipb.Input) ([]float32, error) {
	outputs, err := q.runExamples(s, input)
	if err != nil {
		return nil, err
	}
	if values := outputs["outputs"]; values.dtype == floatType && len(values.floats()) == values.shape[0] {
		return values.floats(), nil
	}
	return nil, invalid(`the signature %q does not regress: it must give float "outputs", one for each example`, s.name)
}

func (q *activeRequest) classifyProto(request *apipb.ClassificationRequest) (*apipb.ClassificationResponse, error) {
	s, err := q.useSignature(request.ModelSpec)
	if err != nil {
		return nil, err
	}
	results, err := q.classifications(s, request.Input)
	return &apipb.ClassificationResponse{ModelSpec: q.version.spec(s.name), Result: &apipb.ClassificationResult{Classifications: results}}, err
}

func (q *activeRequest) regressProto(request *apipb.RegressionRequest) (*apipb.RegressionResponse, error) {
	s, err := q.useSignature(request.ModelSpec)
	if err != nil {
		return nil, err
	}
	values, err := q.regressions(s, request.Input)
	result := &apipb.RegressionResult{}
	for _, value := range values {
		result.Regressions = append(result.Regressions, &apipb.Regression{Value: value})
	}
	return &apipb.RegressionResponse{ModelSpec: q.version.spec(s.name), Result: result}, err
}

func (c *restCall) classify() ([]byte, error) {
	s, input, err := c.readExamples()
	if err != nil {
		return nil, err
	}
	results, err := c.classifications(s, input)
	out := []byte(`{"results":[`)
	for row, result := range results {
		out = append(appendComma(out, row), '[')
		for i, class := range result.Classes {
			out = append(appendString(append(appendComma(out, i), '['), class.Label), ',')
			out = append(appendFloat(out, float64(class.Score), 32), ']')
		}
		out = append(out, ']')
	}
	return append(out, "]}"...), err
}

func (c *restCall) regress() ([]byte, error) {
	s, input, err := c.readExamples()
	if err != nil {
		return nil, err
	}
	values, err := c.regressions(s, input)
	return append(appendNested([]byte(`{"results":`), port{}, floatTensor(values, len(values)), 0, 0), '}'), err
}

// bytesPerFeature is about what a feature takes once it is read.
const bytesPerFeature = 256

func (c *restCall) readExamples() (*signature, *apipb.Input, error) {
	named, err := c.namedSignature()
	if err != nil {
		return nil, nil, err
	}
	s, list := newScanner(c.body), &apipb.ExampleListWithContext{}
	err = s.document(func(key string) (err error) {
		switch key {
		case "context":
			list.Context, err = c.readExample(s)
			return err
		case "examples":
			return s.list(func() error {
				example, err := c.readExample(s)
				if list.Examples = append(list.Examples, example); err != nil {
					return err
				}
				return c.checkInstances(len(list.Examples))
			})
		}
		return s.skip()
	})
	return named, &apipb.Input{Kind: &apipb.Input_ExampleListWithContext{ExampleListWithContext: list}}, err
}

func (q *activeRequest) readExample(s *scanner) (*examplepb.Example, error) {
	features := map[string]*examplepb.Feature{}
	return &examplepb.Example{Features: &examplepb.Features{Feature: features}}, s.object(func(name string) (err error) {
		if err := q.hold(bytesPerFeature); err != nil {
			return err
		}
		features[name], err = q.readFeature(s, name)
		return err
	})
}

// readFeature reads a value or a list of them. Numbers are integers if all are written as such.
func (q *activeRequest) readFeature(s *scanner, name string) (*examplepb.Feature, error) {
	var strings examplepb.BytesList
	var floats examplepb.FloatList
	var integers examplepb.Int64List
	read := func() error {
		if err := q.hold(stringBytes); err != nil {
			return err
		}
		if s.peek() == '"' || s.atBinary() {
			value, err := s.stringValue()
			strings.Value = append(strings.Value, value)
			return err
		}
		start := s.at
		value, is := s.float32()
		if !is {
			return s.expected("a number or a string")
		}
		floats.Value = append(floats.Value, value)
		if integer, err := strconv.ParseInt(string(s.text[start:s.at]), 10, 64); err == nil {
			integers.Value = append(integers.Value, integer)
		}
		return nil
	}
	var err error
	if s.peek() == '[' {
		err = s.list(read)
	} else {
		err = read()
	}
	switch {
	case err != nil:
		return nil, err
	case strings.Value != nil && floats.Value != nil:
		return nil, invalid("the feature %.100q must hold numbers or strings, got both", name)
	case strings.Value != nil:
		return &examplepb.Feature{Kind: &examplepb.Feature_BytesList{BytesList: &strings}}, nil
	case floats.Value == nil:
		return &examplepb.Feature{}, nil
	case len(integers.Value) == len(floats.Value):
		return &examplepb.Feature{Kind: &examplepb.Feature_Int64List{Int64List: &integers}}, nil
	}
	return &examplepb.Feature{Kind: &examplepb.Feature_FloatList{FloatList: &floats}}, nil
}
