package serving

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// maxNesting bounds how deeply JSON may nest, and so a tensor's dimensions.
const maxNesting = 32

// scanner reads JSON, with the bare NaN and Infinity that TensorFlow Serving allows. encoding/json
// knows neither, and is many times slower on the 150,000 numbers of an image.
type scanner struct {
	text  []byte
	at    int
	depth int
}

func newScanner(body []byte) *scanner {
	return &scanner{text: bytes.TrimPrefix(body, []byte("\ufeff"))}
}

func (s *scanner) expected(what string) error {
	got := "the end"
	if s.at < len(s.text) {
		got = fmt.Sprintf("%q", s.text[s.at:min(len(s.text), s.at+20)])
	}
	return invalid("JSON Parse error: expected %s, got %s at offset: %d", what, got, s.at)
}

// peek passes white space, and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) takeWord(word string) bool {
	found := len(s.text)-s.at >= len(word) && string(s.text[s.at:s.at+len(word)]) == word
	if found {
		s.at += len(word)
	}
	return found
}

// sequence calls item at each element between two brackets.
func (s *scanner) sequence(opening, closing byte, item func() error) error {
	if !s.take(opening) {
		return s.expected(string(opening))
	}
	if s.depth++; s.depth > maxNesting {
		return invalid("JSON may nest at most %d deep, and is deeper at offset: %d", maxNesting, s.at)
	}
	for first := true; !s.take(closing); first = false {
		if !first && !s.take(',') {
			return s.expected(", or " + string(closing))
		}
		if err := item(); err != nil {
			return err
		}
	}
	s.depth--
	return nil
}

func (s *scanner) list(element func() error) error { return s.sequence('[', ']', element) }

// object calls member at each value.
func (s *scanner) object(member func(key string) error) error {
	return s.sequence('{', '}', func() error {
		key, err := s.quoted()
		if err != nil {
			return err
		}
		if !s.take(':') {
			return s.expected(":")
		}
		return member(string(key))
	})
}

// document reads the object that is the whole text.
func (s *scanner) document(member func(key string) error) error {
	if s.peek(); s.at == len(s.text) {
		return invalid("JSON Parse error: The document is empty")
	}
	if err := s.object(member); err != nil {
		return err
	}
	if s.peek(); s.at < len(s.text) {
		return s.expected("the end")
	}
	return nil
}

// quoted returns a string's content, which may be the text's own memory.
func (s *scanner) quoted() ([]byte, error) {
	if s.peek() != '"' {
		return nil, s.expected("a string")
	}
	rest := s.text[s.at:]
	end := 0
	for escaped := true; escaped; {
		next := bytes.IndexByte(rest[end+1:], '"')
		if next < 0 {
			return nil, s.expected("a string that ends")
		}
		end += 1 + next
		escaped = (end-len(bytes.TrimRight(rest[:end], `\`)))%2 == 1
	}
	content := rest[1:end]
	if bytes.IndexByte(content, '\\') >= 0 {
		var unescaped string
		if json.Unmarshal(rest[:end+1], &unescaped) != nil {
			return nil, s.expected("a string with valid escapes")
		}
		content = []byte(unescaped)
	}
	s.at += end + 1
	return content, nil
}

// atBinary reports whether {"b64": comes next.
func (s *scanner) atBinary() bool {
	ahead := *s
	return ahead.take('{') && ahead.peek() == '"' && ahead.takeWord(`"b64"`)
}

// stringValue reads a string, or bytes written as {"b64": "..."}.
func (s *scanner) stringValue() (value []byte, err error) {
	if !s.atBinary() {
		return s.quoted()
	}
	err = s.object(func(key string) error {
		if key != "b64" || value != nil {
			return s.expected(`"b64" alone in its object`)
		}
		encoded, err := s.quoted()
		if err != nil {
			return err
		}
		if value, err = base64.RawStdEncoding.AppendDecode([]byte{}, bytes.TrimRight(encoded, "=\r\n")); err != nil {
			return invalid("Unable to base64 decode the string that ends at offset: %d: %v", s.at, err)
		}
		return nil
	})
	return value, err
}

// skip passes any value.
func (s *scanner) skip() error {
	switch s.peek() {
	case '[':
		return s.list(s.skip)
	case '{':
		return s.object(func(string) error { return s.skip() })
	case '"':
		_, err := s.quoted()
		return err
	}
	if s.takeWord("true") || s.takeWord("false") || s.takeWord("null") {
		return nil
	}
	if _, is := s.number(); !is {
		return s.expected("a value")
	}
	return nil
}

// number passes a number and returns its text.
func (s *scanner) number() (string, bool) {
	s.peek()
	start := s.at
	_, is := s.float32()
	return string(s.text[start:s.at]), is
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}

// float32 reads the number at the scanner's very position. It is rounded to float64 and then to
// float32, as in TensorFlow Serving and NumPy.
func (s *scanner) float32() (float32, bool) {
	text, start := s.text, s.at
	at := start
	if at < len(text) && text[at] == '-' {
		at++
	}
	first, digits, places := at, uint64(0), 0
	for ; at < len(text) && text[at]-'0' < 10; at++ {
		digits = digits*10 + uint64(text[at]-'0')
	}
	if at == first {
		return s.nonFinite()
	}
	if text[first] == '0' && at > first+1 {
		return 0, false
	}
	quick := at-first <= 18
	if at < len(text) && text[at] == '.' {
		at++
		point := at
		for ; digits < 1e10 && at+8 <= len(text); at, places = at+8, places+8 {
			eight, are := eightDigits(binary.LittleEndian.Uint64(text[at:]))
			if !are {
				break
			}
			digits = digits*1e8 + eight
		}
		for ; at < len(text) && text[at]-'0' < 10; at++ {
			if digits < 1e17 { // later digits are below a float64's precision
				digits, places = digits*10+uint64(text[at]-'0'), places+1
			}
		}
		if at == point {
			return 0, false
		}
	}
	if at < len(text) && text[at]|0x20 == 'e' {
		for at++; at < len(text) && strings.IndexByte("+-0123456789", text[at]) >= 0; at++ {
		}
		quick = false
	}
	if quick && places < len(powersOfTen) {
		// The quotient is within three steps of the nearest float64, which matters only halfway between two float32s.
		value := float64(int64(digits)) / powersOfTen[places]
		if pastHalfway := int(math.Float64bits(value)&(1<<29-1)) - 1<<28; uint(pastHalfway+4) > 8 {
			if s.at = at; first > start {
				value = -value
			}
			return float32(value), true
		}
	}
	value, err := strconv.ParseFloat(string(text[start:at]), 64)
	if err == nil {
		s.at = at
	}
	return float32(value), err == nil
}

// eightDigits returns the number that eight bytes spell, if all are digits.
func eightDigits(word uint64) (uint64, bool) {
	const ones, pairs = 0x0101010101010101, 0x000000ff000000ff
	digits := word - '0'*ones
	if (digits|(word+(0x7f-'9')*ones))&(0x80*ones) != 0 {
		return 0, false
	}
	digits = digits*10 + digits>>8
	return ((digits&pairs)*(100+1e6<<32) + (digits>>16&pairs)*(1+1e4<<32)) >> 32, true
}

func (s *scanner) nonFinite() (float32, bool) {
	switch {
	case s.takeWord("NaN"):
		return float32(math.NaN()), true
	case s.takeWord("Infinity"), s.takeWord("Inf"):
		return float32(math.Inf(1)), true
	case s.takeWord("-Infinity"), s.takeWord("-Inf"):
		return float32(math.Inf(-1)), true
	}
	return 0, false
}

// signatureName finds a request's "signature_name", which may follow the tensors that it gives the
// types of. It leaps from string to string, and leaves malformed text to be reported when it is read.
func signatureName(body []byte) (string, error) {
	s := newScanner(body)
	for {
		gap := bytes.IndexByte(s.text[s.at:], '"')
		if gap < 0 {
			return "", nil
		}
		between := s.text[s.at : s.at+gap]
		s.depth += bytes.Count(between, []byte("{")) - bytes.Count(between, []byte("}"))
		s.at += gap
		key, err := s.quoted()
		if err != nil {
			return "", err
		}
		if s.depth == 1 && string(key) == "signature_name" && s.take(':') {
			name, err := s.quoted()
			return string(name), err
		}
	}
}
