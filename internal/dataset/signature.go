package dataset

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/staghorn-ml/staghorn/preprocessing"
)

const (
	signatureSide  = 16
	signatureCells = signatureSide * signatureSide
)

// signature sums an image up in a way that re-encoding and resizing hardly change.
type signature struct {
	gray     [signatureCells]uint8
	hash     hash    // of gray
	contrast float32 // gray's standard deviation
}

// hash is the signs of random projections of a vector. The share of bits in which two hashes differ
// estimates the angle between their vectors, in half turns.
type hash [signatureCells / 64]uint64

// hashWords is the number of 32-bit words in a hash.
const hashWords = signatureCells / 32

func (h *hash) word(i int) uint32 { return uint32(h[i/2] >> (32 - i%2*32)) }

func (h *hash) distance(other *hash) int {
	return bits.OnesCount64(h[0]^other[0]) + bits.OnesCount64(h[1]^other[1]) + bits.OnesCount64(h[2]^other[2]) + bits.OnesCount64(h[3]^other[3])
}

// shrinker averages images over a grid of equal areas, reusing its buffers.
type shrinker struct {
	even, odd []uint64  // sums down a band's columns, of the even and the odd bytes, 16 bits each
	running   []float32 // sums along a band
	cells     []float32
}

// bandRows is how many rows of a band are enough: of over twice as many, only some are read.
const bandRows = 8

// sign returns an image's signature.
func (s *shrinker) sign(p *preprocessing.Pixels) signature {
	return signatureOf((*[signatureCells]float32)(s.gray(p, signatureSide)))
}

// gray returns the mean level of each cell of a square grid whose side is a power of two, valid until
// the shrinker's next use. It reads eight bytes at a time, as it runs on every image.
func (s *shrinker) gray(p *preprocessing.Pixels, side int) []float32 {
	rowBytes, log2, perCell := p.Width*p.Channels, bits.TrailingZeros(uint(side)), 1/float32(side)
	words := (rowBytes + 7) / 8
	s.even, s.odd, s.running = resized(s.even, words), resized(s.odd, words), resized(s.running, words*8+1)
	s.cells = resized(s.cells, side*side)
	for band := range side {
		weight := s.sumBand(p, band, side)
		var total uint32
		for w, even := range s.even {
			odd, running := s.odd[w], s.running[w*8+1:w*8+9]
			for lane := range 4 {
				total += uint32(uint16(even >> (16 * lane)))
				running[2*lane] = float32(total)
				total += uint32(uint16(odd >> (16 * lane)))
				running[2*lane+1] = float32(total)
			}
		}
		scale, before := float32(side)/float32(weight*rowBytes), float32(0)
		for column := range side {
			// A cell's edge may fall inside a pixel, which then counts in part.
			edge := (column + 1) * p.Width
			at := edge >> log2 * p.Channels
			upTo := s.running[at]
			if part := edge & (side - 1); part > 0 {
				upTo += (s.running[at+p.Channels] - upTo) * float32(part) * perCell
			}
			s.cells[band*side+column], before = (upTo-before)*scale, upTo
		}
	}
	return s.cells
}

// sumBand adds up the rows of one band, each weighted by the quarters of it that lie inside, and
// returns the sum of the weights.
func (s *shrinker) sumBand(p *preprocessing.Pixels, band, side int) (total int) {
	const quarters = 4
	clear(s.even)
	clear(s.odd)
	top := band * p.Height * quarters / side
	bottom := max(top+1, (band+1)*p.Height*quarters/side)
	rowBytes, step := p.Width*p.Channels, max(1, (p.Height-1)/(side*bandRows))
	for y := top / quarters; y*quarters < bottom; y += step {
		weight := min(bottom, (y+1)*quarters) - max(top, y*quarters)
		addRow(s.even, s.odd, p.Data[y*rowBytes:(y+1)*rowBytes], uint64(weight))
		total += weight
	}
	return total
}

// addRow adds a row's even and odd bytes, times weight, to sums in 16-bit lanes.
func addRow(even, odd []uint64, row []byte, weight uint64) {
	const lanes = 0x00ff00ff00ff00ff
	for len(row) >= 32 && len(even) >= 4 && len(odd) >= 4 {
		a, b := binary.LittleEndian.Uint64(row), binary.LittleEndian.Uint64(row[8:16])
		c, d := binary.LittleEndian.Uint64(row[16:24]), binary.LittleEndian.Uint64(row[24:32])
		even[0], odd[0] = even[0]+a&lanes*weight, odd[0]+a>>8&lanes*weight
		even[1], odd[1] = even[1]+b&lanes*weight, odd[1]+b>>8&lanes*weight
		even[2], odd[2] = even[2]+c&lanes*weight, odd[2]+c>>8&lanes*weight
		even[3], odd[3] = even[3]+d&lanes*weight, odd[3]+d>>8&lanes*weight
		row, even, odd = row[32:], even[4:], odd[4:]
	}
	if len(row) > 0 {
		var tail [32]byte
		copy(tail[:], row)
		for w := range even {
			word := binary.LittleEndian.Uint64(tail[8*w:])
			even[w], odd[w] = even[w]+word&lanes*weight, odd[w]+word>>8&lanes*weight
		}
	}
}

// projectionSigns turn the Walsh-Hadamard transform into a random rotation.
var projectionSigns = func() (signs [signatureCells]float32) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range signs {
		signs[i] = float32(2*random.IntN(2) - 1)
	}
	return signs
}()

func signatureOf(cells *[signatureCells]float32) (s signature) {
	var mean float32
	mean, s.contrast = meanAndDeviation(cells[:])
	for i, value := range cells {
		s.gray[i], cells[i] = uint8(min(value+0.5, 255)), value-mean
	}
	s.hash = hashOf(cells)
	return s
}

// hashOf overwrites the vector.
func hashOf(cells *[signatureCells]float32) (h hash) {
	for i, sign := range &projectionSigns {
		cells[i] *= sign
	}
	for span := 1; span < signatureCells; span *= 4 {
		for start := 0; start < signatureCells; start += 4 * span {
			for i := start; i < start+span; i++ {
				a, b, c, d := &cells[uint8(i)], &cells[uint8(i+span)], &cells[uint8(i+2*span)], &cells[uint8(i+3*span)]
				*a, *b, *c, *d = *a+*b+*c+*d, *a-*b+*c-*d, *a+*b-*c-*d, *a-*b-*c+*d
			}
		}
	}
	for i, value := range cells {
		h[i/64] = h[i/64]<<1 | uint64(math.Float32bits(value)>>31)
	}
	return h
}

func meanAndDeviation(values []float32) (mean, deviation float32) {
	var sum, squares float64
	for _, value := range values {
		sum, squares = sum+float64(value), squares+float64(value)*float64(value)
	}
	count := float64(len(values))
	return float32(sum / count), float32(math.Sqrt(max(0, squares-sum*sum/count) / count))
}

// Two signatures resemble each other if they are this close.
const (
	maxHashDistance     = 32   // bits of 256
	maxSignatureError   = 0.15 // the differences' standard deviation, as a share of the contrast
	maxLevelShift       = 3    // the differences' mean: some programs round down
	leastUsefulContrast = 2    // levels; below it an image is blank, and like any other blank one
)

// resembles compares the gray levels of two signatures whose hashes are close.
func (s *signature) resembles(other *signature) bool {
	sum, squares := 0, 0
	for i, value := range s.gray {
		difference := int(value) - int(other.gray[i])
		sum, squares = sum+difference, squares+difference*difference
	}
	limit := maxSignatureError * min(s.contrast, other.contrast)
	return abs(sum) <= maxLevelShift*signatureCells && float32(squares-sum*sum/signatureCells) <= limit*limit*signatureCells
}

// shrink returns the mean red, green and blue of each cell of a square grid, exactly and slowly.
// The result is valid until the shrinker's next use.
func (s *shrinker) shrink(p *preprocessing.Pixels, side int) []float32 {
	rowBytes := p.Width * p.Channels
	s.running, s.cells = resized(s.running, rowBytes), resized(s.cells, side*side*3)
	for band := range side {
		clear(s.running)
		eachCovered(band, side, p.Height, func(y int, weight float32) {
			for i, value := range p.Data[y*rowBytes : (y+1)*rowBytes] {
				s.running[i] += weight * float32(value)
			}
		})
		for column := range side {
			cell := s.cells[(band*side+column)*3:][:3]
			eachCovered(column, side, p.Width, func(x int, weight float32) {
				for channel := range cell {
					cell[channel] += weight * s.running[x*p.Channels+min(channel, p.Channels-1)]
				}
			})
		}
	}
	return s.cells
}

// eachCovered visits the pixels under one of the cells that divide a length, with weights that sum to 1.
func eachCovered(cell, cells, length int, visit func(pixel int, weight float32)) {
	start, end := cell*length, (cell+1)*length
	for pixel := start / cells; pixel*cells < end; pixel++ {
		visit(pixel, float32(min(end, (pixel+1)*cells)-max(start, pixel*cells))/float32(length))
	}
}

// resized returns length zeros, in the buffer if it has room.
func resized[T any](buffer []T, length int) []T {
	buffer = slices.Grow(buffer[:0], length)[:length]
	clear(buffer)
	return buffer
}
