package preprocessing

import "math"

// histogram counts the pixels of each level in one channel.
type histogram [256]int32

// count adds a block of p's pixels to one histogram for each channel.
func count(histograms *[3]histogram, p *Pixels, left, top, width, height int) {
	first, second, third := &histograms[0], &histograms[1], &histograms[2]
	for y := top; y < top+height; y++ {
		row := p.row(y)[left*p.Channels:][:width*p.Channels]
		if p.Channels == 3 {
			for i := 2; i < len(row); i += 3 {
				first[row[i-2]]++
				second[row[i-1]]++
				third[row[i]]++
			}
			continue
		}
		for ; len(row) >= 4; row = row[4:] {
			first[row[0]]++
			first[row[1]]++
			first[row[2]]++
			first[row[3]]++
		}
		for _, level := range row {
			first[level]++
		}
	}
}

// roundLevel rounds a value from 0 to 255 as OpenCV does: a half goes to the even level. At this
// magnitude a float32 holds whole numbers only, in its low bits.
func roundLevel(value float32) uint8 { return uint8(math.Float32bits(float32(value) + 1<<23)) }

// equalizeHistogram is OpenCV's equalizeHist.
type equalizeHistogram struct {
	Tones toneMode `yaml:",inline"`
}

func (f *equalizeHistogram) apply(p *Pixels) { f.Tones.onTones(p, equalize) }

func equalize(p *Pixels) {
	var histograms [3]histogram
	count(&histograms, p, 0, 0, p.Width, p.Height)
	for c := range p.Channels {
		counts, darkest := &histograms[c], 0
		for counts[darkest] == 0 {
			darkest++
		}
		brighter := int32(p.Height*p.Width) - counts[darkest]
		if brighter == 0 {
			continue
		}
		var tones curve
		scale, sum := 255/float32(brighter), int32(0)
		for level := darkest + 1; level < len(tones); level++ {
			sum += counts[level]
			tones[level] = roundLevel(float32(sum) * scale)
		}
		for i := c; i < len(p.Data); i += p.Channels {
			p.Data[i] = tones[p.Data[i]]
		}
	}
}
