package preprocessing

// medianBlur is OpenCV's medianBlur.
type medianBlur struct {
	KernelSize int `yaml:"kernel_size" alias:"ksize" min:"1" max:"99" required:"true"`
}

func (f *medianBlur) Check() error {
	if f.KernelSize%2 == 0 {
		return evenKernelError(f.KernelSize)
	}
	return nil
}

func (f *medianBlur) apply(p *Pixels) {
	radius := f.KernelSize / 2
	extended := border{radius, radius, radius, radius, replicated}.around(p)
	defer scratchPixels.Put(extended)
	for y := range p.Height {
		medianRow(p.row(y), extended.Data[y*extended.stride():], extended.stride(), p.Channels, f.KernelSize)
	}
}

// medianRowPlain sets dst[i] to the median of the size by size values from src[i] on, which are step
// apart in a row and stride apart in a column. It slides a histogram along the row.
func medianRowPlain(dst, src []uint8, stride, step, size int) {
	for c := range step {
		var counts histogram
		var median, darker int32 // darker counts the values below median
		addColumn := func(top int, change int32) {
			for k := range size {
				level := src[top+k*stride]
				counts[level] += change
				darker += change & ((int32(level) - median) >> 31)
			}
		}
		for k := range size - 1 {
			addColumn(c+k*step, 1)
		}
		for i, half := c, int32(size*size/2); i < len(dst); i += step {
			addColumn(i+(size-1)*step, 1)
			for darker > half {
				median--
				darker -= counts[median]
			}
			for darker+counts[median] <= half {
				darker += counts[median]
				median++
			}
			dst[i] = uint8(median)
			addColumn(i, -1)
		}
	}
}
