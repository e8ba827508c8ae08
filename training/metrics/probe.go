package metrics

// LinearProbe is what cross-validation chose for fit.linear_probe.
type LinearProbe struct {
	Features       []string `json:"features"` // the layers whose outputs are used
	Regularization float64  `json:"regularization"`
}
