package serving

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
)

// tensorReader gathers one input from nested lists.
type tensorReader struct {
	tensor
	port   port
	family family
	size   int
	// rank is the level at which the values are, or -1 before the first.
	rank int
	// reads counts the instances, or columns, that have given it a value.
	reads int
}

// read takes a value or a list, at a level of the tensor.
func (r *tensorReader) read(s *scanner, level int) error {
	isList := s.peek() == '['
	if r.rank < 0 && !isList {
		r.rank = level
	}
	switch {
	case r.rank >= 0 && isList == (level == r.rank):
		return invalid("the values of the input %q must all be inside %d lists, unlike that at offset: %d", r.port.name, r.rank, s.at)
	case !isList:
		return r.readValue(s)
	case level == len(r.shape):
		r.shape = append(r.shape, -1)
	}
	count := 0
	if r.dtype == floatType && level+1 == r.rank {
		count = r.readFloats(s)
	}
	if count == 0 {
		if err := s.list(func() error { count++; return r.read(s, level+1) }); err != nil {
			return err
		}
	}
	switch {
	case count == 0:
		return invalid("the input %q must have no empty list, got one at offset: %d", r.port.name, s.at)
	case r.shape[level] >= 0 && r.shape[level] != count:
		return invalid("Encountered list at unexpected size: %d at level: %d expected size: %d, in the input %q", count, level, r.shape[level], r.port.name)
	}
	r.shape[level] = count
	return nil
}

// readFloats is the quick way through an innermost list. It reads nothing, and returns 0, unless
// the list holds only numbers.
func (r *tensorReader) readFloats(s *scanner) int {
	start, data := s.at, r.data
	for separator := byte('['); s.take(separator); separator = ',' {
		s.peek()
		value, is := s.float32()
		if !is {
			s.at = start
			return 0
		}
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
	}
	if !s.take(']') {
		s.at = start
		return 0
	}
	count := (len(data) - len(r.data)) / 4
	r.data = data
	return count
}

func (r *tensorReader) readValue(s *scanner) error {
	start := s.at
	if r.family == text && (s.peek() == '"' || s.atBinary()) {
		value, err := s.stringValue()
		r.strings = append(r.strings, string(value))
		return err
	}
	if bits, is := r.readBits(s); is {
		r.data = appendBits(r.data, bits, r.size)
		return nil
	}
	s.at = start
	hint := ""
	if s.atBinary() {
		hint = "; post image files to :predict_image"
	}
	if err := s.skip(); err != nil {
		return err
	}
	return invalid("JSON Value: %.40s is not of expected type: %v, for the input %q%s", s.text[start:s.at], r.dtype, r.port.name, hint)
}

func (r *tensorReader) readBits(s *scanner) (uint64, bool) {
	if r.family == boolean {
		if s.takeWord("true") {
			return 1, true
		}
		return 0, s.takeWord("false")
	}
	if r.dtype == floatType {
		value, is := s.float32()
		return uint64(math.Float32bits(value)), is
	}
	switch number, _ := s.number(); r.family { // no number is "", which does not parse
	case floating:
		value, err := strconv.ParseFloat(number, 64)
		return math.Float64bits(value), err == nil
	case signed:
		value, err := strconv.ParseInt(number, 10, 8*r.size)
		return uint64(value), err == nil
	case unsigned:
		value, err := strconv.ParseUint(number, 10, 8*r.size)
		return value, err == nil
	}
	return 0, false
}

// inputsReader reads the inputs of a predict request.
type inputsReader struct {
	*scanner
	ports   []port
	readers []*tensorReader
}

// readInputs returns a tensor for each port, and whether they came as rows ("instances") or as
// columns ("inputs"). Their shapes are yet to be checked against the ports'.
func (q *activeRequest) readInputs(body []byte, ports []port) (inputs []tensor, asRows bool, err error) {
	r := inputsReader{scanner: newScanner(body), ports: ports}
	if err := r.makeRoom(q); err != nil {
		return nil, false, err
	}
	forms := 0
	err = r.document(func(key string) error {
		if key != "instances" && key != "inputs" {
			return r.skip()
		}
		if forms++; forms > 1 {
			return invalid("Not formatted correctly expecting only one of 'inputs' or 'instances' keys to exist")
		}
		if asRows = key == "instances"; asRows {
			return r.readRows(q)
		}
		return r.readEach(0)
	})
	if err == nil && forms == 0 {
		err = invalid("Missing 'inputs' or 'instances' key")
	}
	for _, reader := range r.readers {
		inputs = append(inputs, reader.tensor)
	}
	return inputs, asRows, err
}

// makeRoom sets memory aside for as many values as the text has commas.
func (r *inputsReader) makeRoom(q *activeRequest) (err error) {
	widest := 0
	for _, p := range r.ports {
		element := elementTypes[p.dtype]
		r.readers = append(r.readers, &tensorReader{dtype: p.dtype, port: p, family: element.family, size: element.size, rank: -1})
		widest = max(widest, element.size)
	}
	room := widest * (bytes.Count(r.text, []byte(",")) + 1)
	if len(r.readers) != 1 || r.readers[0].family == text {
		return q.hold(room)
	}
	if err := q.checkTensorBytes(room); err != nil {
		return err
	}
	r.readers[0].data, err = q.buffer(room)
	r.readers[0].data = r.readers[0].data[:0]
	return err
}

func (r *inputsReader) readRows(q *activeRequest) error {
	if r.peek() != '[' {
		return invalid("Expecting 'instances' to be an list/array")
	}
	for _, reader := range r.readers {
		reader.shape = []int{0}
	}
	rows := 0
	err := r.list(func() error {
		rows++
		if err := q.checkInstances(rows); err != nil {
			return err
		}
		return r.readEach(1)
	})
	if err == nil && rows == 0 {
		return invalid("No values in 'instances' array")
	}
	for _, reader := range r.readers {
		reader.shape[0] = rows
	}
	return err
}

// readEach reads a value for each input: an object of them, or the only input's bare.
func (r *inputsReader) readEach(level int) error {
	if r.peek() != '{' || r.atBinary() && portIndex(r.ports, "b64") < 0 {
		if len(r.readers) != 1 {
			return invalid("expecting an object with the inputs %q, got a plain value at offset: %d", portNames(r.ports), r.at)
		}
		r.readers[0].reads++
		return r.readers[0].read(r.scanner, level)
	}
	before := 0
	if len(r.readers) > 0 {
		before = r.readers[0].reads
	}
	err := r.object(func(name string) error {
		index := portIndex(r.ports, name)
		if index < 0 && level == 0 { // TensorFlow Serving refuses other keys in rows alone
			return r.skip()
		} else if index < 0 {
			return invalid("JSON object: does not have named input: %.100s; the inputs are %q", name, portNames(r.ports))
		}
		if r.readers[index].reads++; r.readers[index].reads > before+1 {
			return invalid("the input %q is given twice in one object, at offset: %d", name, r.at)
		}
		return r.readers[index].read(r.scanner, level)
	})
	if missing := slices.IndexFunc(r.readers, func(reader *tensorReader) bool { return reader.reads == before }); err == nil && missing >= 0 {
		return invalid("Missing named input: %s in the object that ends at offset: %d", r.ports[missing].name, r.at)
	}
	return err
}
