// Package jpegscan finds where the coded data of a JPEG file ends, by walking its Huffman codes. libjpeg
// cannot tell that: it wants the end marker, and with one it makes up the blocks that are missing.
package jpegscan

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
)

// ErrIncomplete is the error of a file that lacks some of its blocks, or whose coding is not known here.
var ErrIncomplete = errors.New("the file is cut short")

// The markers that matter here; each follows a byte of 0xff.
const (
	baselineFrame    = 0xc0
	extendedFrame    = 0xc1
	progressiveFrame = 0xc2
	huffmanTables    = 0xc4
	firstRestart     = 0xd0
	endOfImage       = 0xd9
	startOfScan      = 0xda
	restartInterval  = 0xdd
)

const blockSide, coefficients = 8, 64

type component struct {
	id           byte
	across, down int // blocks in a unit of an interleaved scan
	// missing is how many low bits of each coefficient no scan has given yet, or unseen.
	missing [coefficients]byte
	nonzero []uint64 // of a progressive file: for each block, a bit for each coefficient
}

const unseen = 0xff

type frame struct {
	width, height        int
	progressive          bool
	components           []component
	mostAcross, mostDown int
	tables               [2][4]*table // for DC and for AC
	interval             int          // units between two restart markers
}

// End returns the length of a file up to the end of the scan that completes its image. Zeros at the end of
// the file are padding, and not taken for blocks. The caller has checked the image's size.
func End(ctx context.Context, file []byte) (int, error) {
	const codedZeros = 4 // that a scan may really end with
	file = file[:min(len(file), len(bytes.TrimRight(file, "\x00"))+codedZeros)]
	var f frame
	for at := 2; at+4 <= len(file) && ctx.Err() == nil; {
		marker := file[at+1]
		if file[at] != 0xff || marker == 0xff || marker <= 1 || marker >= firstRestart && marker < endOfImage {
			at++
			continue
		}
		end := at + 2 + max(2, int(binary.BigEndian.Uint16(file[at+2:])))
		if marker == endOfImage || end > len(file) {
			break
		}
		segment, valid := file[at+4:end], true
		switch at = end; marker {
		case baselineFrame, extendedFrame, progressiveFrame:
			valid = f.readHeader(segment, marker == progressiveFrame)
		case huffmanTables:
			valid = f.readTables(segment)
		case restartInterval:
			if valid = len(segment) == 2; valid {
				f.interval = int(binary.BigEndian.Uint16(segment))
			}
		case startOfScan:
			coded := bitReader{data: file, next: at}
			if valid = f.walkScan(segment, &coded); valid && f.isComplete() {
				return coded.next, nil
			}
			at = coded.next
		}
		if !valid {
			break
		}
	}
	return 0, ErrIncomplete
}

func (f *frame) readHeader(segment []byte, progressive bool) bool {
	if f.components != nil || len(segment) < 9 || len(segment) != 6+3*int(segment[5]) || segment[5] > 4 {
		return false
	}
	f.height, f.width = int(binary.BigEndian.Uint16(segment[1:])), int(binary.BigEndian.Uint16(segment[3:]))
	f.progressive = progressive
	for fields := range slices.Chunk(segment[6:], 3) {
		c := component{id: fields[0], across: int(fields[1] >> 4), down: int(fields[1] & 15)}
		if min(c.across, c.down) < 1 || max(c.across, c.down) > 4 {
			return false
		}
		for i := range c.missing {
			c.missing[i] = unseen
		}
		f.components, f.mostAcross, f.mostDown = append(f.components, c), max(f.mostAcross, c.across), max(f.mostDown, c.down)
	}
	return true
}

func (f *frame) readTables(segment []byte) bool {
	for len(segment) > 0 {
		class, slot := segment[0]>>4, segment[0]&15
		if class > 1 || slot > 3 {
			return false
		}
		if f.tables[class][slot], segment = readTable(segment[1:]); f.tables[class][slot] == nil {
			return false
		}
	}
	return true
}

func (f *frame) isComplete() bool {
	return !slices.ContainsFunc(f.components, func(c component) bool { return c.missing != [coefficients]byte{} })
}
