package layers

import "github.com/staghorn-ml/staghorn/internal/schema"

// Regularizer adds L1 * sum(|x|) + L2 * sum(x * x) to the loss. It is written `{l2: 0.01}`,
// `{l1: 0.01, l2: 0.01}`, or by Keras' names L1, L2 and L1L2.
type Regularizer struct {
	L1 float64 `yaml:"l1" min:"0"`
	L2 float64 `yaml:"l2" min:"0"`
}

type onlyL1 struct {
	Factor float64 `yaml:"l1" alias:"l" min:"0"`
}

type onlyL2 struct {
	Factor float64 `yaml:"l2" alias:"l" min:"0"`
}

type bothFactors Regularizer

var regularizers = schema.Registry[any]{Kind: "regularizer", Types: map[string]func() any{
	"L1":   func() any { return &onlyL1{0.01} },
	"L2":   func() any { return &onlyL2{0.01} },
	"L1L2": func() any { return &bothFactors{} },
}}

// DecodeConfig implements [schema.Decoder].
func (r *Regularizer) DecodeConfig(decode func(any) error) error {
	if decode((*bothFactors)(r)) == nil {
		return nil
	}
	named, _, err := decodeNamed(regularizers, decode)
	switch named := named.(type) {
	case *onlyL1:
		*r = Regularizer{L1: named.Factor}
	case *onlyL2:
		*r = Regularizer{L2: named.Factor}
	case *bothFactors:
		*r = Regularizer(*named)
	}
	return err
}

// MarshalYAML writes Keras' serialized form.
func (r Regularizer) MarshalYAML() (any, error) { return serialized{"L1L2", bothFactors(r)}, nil }
