package preprocessing

// levelMap is value*scale + offset for each channel. Gray images use the first.
type levelMap struct{ scale, offset [3]float64 }

func uniformMap(scale, offset float64) levelMap {
	return levelMap{[3]float64{scale, scale, scale}, [3]float64{offset, offset, offset}}
}

var unchanged = uniformMap(1, 0)

// standardizing subtracts mean and divides by std. Each is empty, one value, or one for each channel.
func standardizing(mean, std []float64) levelMap {
	m := unchanged
	for c := range 3 {
		if len(std) > 0 {
			m.scale[c] = 1 / std[c%len(std)]
		}
		if len(mean) > 0 {
			m.offset[c] = -mean[c%len(mean)] * m.scale[c]
		}
	}
	return m
}

func (m levelMap) then(next levelMap) levelMap {
	for c := range 3 {
		m.scale[c], m.offset[c] = m.scale[c]*next.scale[c], m.offset[c]*next.scale[c]+next.offset[c]
	}
	return m
}

// mapPeriod is the number of values after which both channels and vectors of 8 start over.
const mapPeriod = 24

// spreadMap is a levelMap laid out along the values of an image.
type spreadMap struct{ scale, offset [mapPeriod]float32 }

func (m levelMap) spread(channels int) (spread spreadMap) {
	for i := range mapPeriod {
		spread.scale[i], spread.offset[i] = float32(m.scale[i%channels]), float32(m.offset[i%channels])
	}
	return spread
}

// apply maps values in place, and clips them to the range from low to high.
func (m levelMap) apply(values []float32, channels int, low, high float32) {
	spread := m.spread(channels)
	mapLevels(values, &spread, low, high)
}

// mapBytesPlain sets dst to the mapped bytes.
func mapBytesPlain(dst []float32, src []uint8, m *spreadMap) {
	for i, level := range src {
		dst[i] = float32(levels[level]*m.scale[i%mapPeriod]) + m.offset[i%mapPeriod]
	}
}

func mapLevelsPlain(values []float32, m *spreadMap, low, high float32) {
	for i, value := range values {
		values[i] = clip(float32(value*m.scale[i%mapPeriod])+m.offset[i%mapPeriod], low, high)
	}
}

// clip is quicker than min and max, which look out for NaN.
func clip(value, low, high float32) float32 {
	if value < low {
		return low
	}
	if value > high {
		return high
	}
	return value
}
