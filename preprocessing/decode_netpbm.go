package preprocessing

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"

	"github.com/staghorn-ml/staghorn/internal/samples"
)

// netpbmStart is how a PBM, PGM or PPM file begins. It takes in the size, as text could begin with "P1 " too.
var netpbmStart = regexp.MustCompile(`^P[1-6]\s+(#|\d+\s+(#|\d))`)

// netpbm is a file's header, and what is left after it.
type netpbm struct {
	plain, bitmap                    bool // the samples are decimal text; they are bits, and 1 is black
	width, height, channels, largest int
	rest                             []byte
}

func readNetpbm(file []byte) (n netpbm, err error) {
	kind := int(file[1] - '1')
	n = netpbm{plain: kind < 3, bitmap: kind%3 == 0, channels: []int{1, 1, 3}[kind%3], largest: 1, rest: file[2:]}
	fields := []*int{&n.width, &n.height, &n.largest}
	if n.bitmap {
		fields = fields[:2]
	}
	for _, field := range fields {
		if *field, err = n.number(9); err != nil {
			return n, err
		}
	}
	if n.largest < 1 || n.largest > 0xffff {
		return n, fmt.Errorf("its largest value must be from 1 to 65535, got %d", n.largest)
	}
	n.rest = n.rest[min(1, len(n.rest)):] // one byte of white space ends the header
	return n, nil
}

// number reads at most so many digits, after any white space and comments.
func (n *netpbm) number(digits int) (value int, err error) {
	for n.rest = bytes.TrimLeft(n.rest, " \t\n\v\f\r"); len(n.rest) > 0 && n.rest[0] == '#'; n.rest = bytes.TrimLeft(n.rest, " \t\n\v\f\r") {
		end := bytes.IndexAny(n.rest, "\r\n")
		if end < 0 {
			return 0, errCutShort
		}
		n.rest = n.rest[end:]
	}
	if len(n.rest) == 0 {
		return 0, errCutShort
	}
	length := 0
	for ; length < min(digits, len(n.rest)) && n.rest[length]-'0' <= 9; length++ {
		value = 10*value + int(n.rest[length]-'0')
	}
	if length == 0 {
		return 0, errors.New("it has text where a number must be")
	}
	n.rest = n.rest[length:]
	return value, nil
}

func probeNetpbm(file []byte) (header, error) {
	n, err := readNetpbm(file)
	return header{width: n.width, height: n.height, colorMode: colorModeFor(n.channels, false)}, err
}

// decodeNetpbm scales the samples from the file's largest value to that of 8 or 16 bits, as Pillow does.
func decodeNetpbm(ctx context.Context, file []byte, _ header) (stored, error) {
	n, err := readNetpbm(file)
	if err != nil {
		return stored{}, err
	}
	rowSamples, sampleBytes := n.width*n.channels, 1
	if n.largest > 0xff {
		sampleBytes = 2
	}
	rowBytes := rowSamples * sampleBytes
	if n.plain {
		rowBytes = rowSamples // at the least
	} else if n.bitmap {
		rowBytes = (rowSamples + 7) / 8
	}
	if len(n.rest) < n.height*rowBytes {
		return stored{}, errCutShort
	}
	data, white := make([]byte, 0, n.height*rowSamples*sampleBytes), 1<<(8*sampleBytes)-1
	for y := 0; y < n.height && ctx.Err() == nil; y++ {
		if !n.plain && n.largest == white {
			data = append(data, n.rest[y*rowBytes:][:rowBytes]...)
			continue
		}
		for i := range rowSamples {
			value, err := n.sample(y*rowBytes, i)
			if err != nil {
				return stored{}, err
			}
			if n.bitmap {
				value = 1 - min(value, 1)
			}
			if value = min(white, (value*white+n.largest/2)/n.largest); sampleBytes == 2 {
				data = append(data, byte(value>>8))
			}
			data = append(data, byte(value))
		}
	}
	if sampleBytes == 1 {
		return stored{pixels: &Pixels{n.height, n.width, n.channels, data}}, nil
	}
	return stored{samples: &samples.Image{Height: n.height, Width: n.width, Channels: n.channels, Deep: true, FullScale: float32(white),
		Row: samples.BigEndianWords(data, 2*rowSamples)}}, nil
}

// sample returns the i-th sample of the row that starts at an offset or, of a plain file, the next one.
func (n *netpbm) sample(row, i int) (int, error) {
	switch {
	case n.plain && n.bitmap:
		return n.number(1)
	case n.plain:
		return n.number(9)
	case n.bitmap:
		return packedSample(n.rest[row:], i, 1), nil
	case n.largest > 0xff:
		return int(binary.BigEndian.Uint16(n.rest[row+2*i:])), nil
	}
	return int(n.rest[row+i]), nil
}
