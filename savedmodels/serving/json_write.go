package serving

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// predict answers TensorFlow Serving's :predict.
func (c *restCall) predict() ([]byte, error) {
	s, err := c.namedSignature()
	if err != nil {
		return nil, err
	}
	var inputs []tensor
	var asRows bool
	err = c.server.slots.do(c.ctx, func() (err error) {
		inputs, asRows, err = c.readInputs(c.body, s.inputs)
		return err
	})
	if err != nil {
		return nil, err
	}
	outputs, err := c.call(s, inputs)
	if err != nil {
		return nil, err
	}
	return writeOutputs(s.outputs, outputs, asRows)
}

func (c *restCall) namedSignature() (*signature, error) {
	name, err := signatureName(c.body)
	if err != nil {
		return nil, err
	}
	return c.version.signature(name)
}

// writeOutputs answers in the form that was asked in. One output comes bare, and several as objects.
func writeOutputs(ports []port, outputs []tensor, asRows bool) ([]byte, error) {
	for _, p := range ports {
		if elementTypes[p.dtype].family == halfFloat {
			return nil, invalid("the output %q is of type %v, which has no JSON form; use gRPC", p.name, p.dtype)
		}
	}
	if !asRows {
		return append(appendEach([]byte(`{"outputs":`), ports, outputs, 0, 0), '}'), nil
	}
	rows := commonRows(outputs)
	if rows == 0 {
		return nil, invalid("the outputs have an inconsistent batch size, or none, so they cannot be given as rows; ask with 'inputs'")
	}
	out := []byte(`{"predictions":[`)
	for row := range rows {
		out = appendEach(appendComma(out, row), ports, outputs, 1, row)
	}
	return append(out, "]}"...), nil
}

func appendComma(out []byte, index int) []byte {
	if index == 0 {
		return out
	}
	return append(out, ',')
}

func appendEach(out []byte, ports []port, outputs []tensor, level, index int) []byte {
	if len(ports) == 1 {
		return appendNested(out, ports[0], outputs[0], level, index)
	}
	out = append(out, '{')
	for i, p := range ports {
		out = append(appendString(appendComma(out, i), p.name), ':')
		out = appendNested(out, p, outputs[i], level, index)
	}
	return append(out, '}')
}

// appendNested writes the part of a tensor that has an index among all those of its level.
func appendNested(out []byte, p port, t tensor, level, index int) []byte {
	if level == len(t.shape) {
		return appendValue(out, p, t, index)
	}
	out = append(out, '[')
	for i := range t.shape[level] {
		out = appendNested(appendComma(out, i), p, t, level+1, index*t.shape[level]+i)
	}
	return append(out, ']')
}

func appendValue(out []byte, p port, t tensor, index int) []byte {
	if t.dtype == floatType {
		return appendFloat(out, float64(t.floats()[index]), 32)
	}
	switch elementTypes[t.dtype].family {
	case floating:
		return appendFloat(out, math.Float64frombits(t.bits(index)), 64)
	case signed:
		return strconv.AppendInt(out, int64(t.bits(index)), 10)
	case unsigned:
		return strconv.AppendUint(out, t.bits(index), 10)
	case boolean:
		return strconv.AppendBool(out, t.bits(index) != 0)
	}
	value := t.strings[index]
	if strings.HasSuffix(p.name, "_bytes") || !utf8.ValidString(value) {
		return append(base64.StdEncoding.AppendEncode(append(out, `{"b64":"`...), []byte(value)), `"}`...)
	}
	return appendString(out, value)
}

func appendString(out []byte, value string) []byte {
	quoted, _ := json.Marshal(value) // a string always has a JSON form
	return append(out, quoted...)
}

// appendFloat writes the shortest text that reads back the same, and as a float.
func appendFloat(out []byte, value float64, bits int) []byte {
	switch {
	case math.IsInf(value, 1):
		return append(out, "Infinity"...)
	case math.IsInf(value, -1):
		return append(out, "-Infinity"...)
	}
	start := len(out)
	if out = strconv.AppendFloat(out, value, 'g', -1, bits); !bytes.ContainsAny(out[start:], ".eN") {
		out = append(out, ".0"...)
	}
	return out
}
