package preprocessing

import "math"

// moments are the mean and the variance of each channel over count pixels.
type moments struct {
	channels       int
	count          float64
	mean, variance [3]float64
}

func measure(values []float32, channels int) moments {
	m := moments{channels: channels, count: float64(len(values) / channels)}
	for c := range channels {
		var sum, squares float64
		for i := c; i < len(values); i += channels {
			value := float64(values[i])
			sum, squares = sum+value, squares+value*value
		}
		m.mean[c] = sum / m.count
		m.variance[c] = max(0, squares/m.count-m.mean[c]*m.mean[c])
	}
	return m
}

// after returns the moments that the values have once they are mapped.
func (m moments) after(mapping levelMap) moments {
	for c := range m.channels {
		m.mean[c] = m.mean[c]*mapping.scale[c] + mapping.offset[c]
		m.variance[c] *= mapping.scale[c] * mapping.scale[c]
	}
	return m
}

// add takes in the moments of more pixels.
func (m *moments) add(more moments) {
	m.count += more.count
	share := more.count / m.count
	for c := range m.channels {
		gap := more.mean[c] - m.mean[c]
		m.mean[c] += share * gap
		m.variance[c] += share*(more.variance[c]-m.variance[c]) + share*(1-share)*gap*gap
	}
}

// pooled returns the mean and the standard deviation over all channels together.
func (m moments) pooled() (mean, std float64) {
	all := moments{channels: 1}
	for c := range m.channels {
		all.add(moments{count: m.count, mean: [3]float64{m.mean[c]}, variance: [3]float64{m.variance[c]}})
	}
	return all.mean[0], math.Sqrt(all.variance[0])
}
