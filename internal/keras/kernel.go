package keras

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// quantization returns the mode of a layer's dtype policy, such as int8, or "" if it has none.
func quantization(settings object) string {
	policy := settings.child("dtype").config()
	if mode, _, isQuantized := strings.Cut(cmp.Or(settings.text("dtype"), policy.text("name")), "_from_"); isQuantized {
		return mode
	}
	mode, _, _ := strings.Cut(policy.text("mode"), "/")
	return mode
}

// loraScale returns the factor on a layer's low-rank update, or 0 if it has none.
func loraScale(settings object) float32 {
	rank, _ := settings["lora_rank"].(float64)
	alpha, _ := settings["lora_alpha"].(float64)
	if rank <= 0 {
		return 0
	}
	return float32(cmp.Or(alpha, rank) / rank)
}

// withPlainKernel returns a layer's tensors with an int8 kernel's scale and LoRA's factors merged into
// the kernel. Keras merges the factors itself in .keras and .weights.h5 files, and names no tensor there.
func (p *part) withPlainKernel(tensors []Tensor) ([]Tensor, error) {
	named := func(kind string) int {
		return slices.IndexFunc(tensors, func(t Tensor) bool { return path.Base(t.Name) == kind })
	}
	if named("kernel_scale") >= 0 || named("lora_kernel_a") >= 0 {
		tensors = SortWeights(slices.Clone(tensors))
	}
	plain := len(p.node.Weights)
	if len(tensors) <= plain {
		return tensors, nil
	}
	kernel, extra := tensors[0], tensors[plain:]
	if kernel.int8 && len(kernel.Shape) == 2 && slices.Equal(extra[0].Shape, kernel.Shape[1:]) {
		kernel, extra = dequantized(kernel, extra[0]), extra[1:]
	}
	if len(extra) == 2 && path.Base(extra[0].Name) == "lora_kernel_a" {
		if p.loraScale == 0 {
			return nil, errors.New("has LoRA factors, which need the file's own architecture; save the model as .keras, where Keras merges them")
		}
		var err error
		if kernel, err = withLowRankUpdate(kernel, extra[0], extra[1], p.loraScale); err != nil {
			return nil, err
		}
		extra = nil
	}
	return slices.Concat([]Tensor{kernel}, tensors[1:plain], extra), nil
}

// dequantized divides each column of a kernel by its scale.
func dequantized(kernel, scale Tensor) Tensor {
	return Tensor{Name: kernel.Name, Shape: kernel.Shape, Read: func() ([]float32, error) {
		values, err := kernel.Read()
		if err != nil {
			return nil, err
		}
		scales, err := scale.Read()
		if err != nil {
			return nil, err
		}
		for i := range values {
			values[i] /= scales[i%len(scales)]
		}
		return values, nil
	}}
}

// withLowRankUpdate adds scale times the product of a and b to a kernel.
func withLowRankUpdate(kernel, a, b Tensor, scale float32) (Tensor, error) {
	last := len(kernel.Shape) - 1
	if last < 1 || len(b.Shape) != 2 || b.Shape[1] != kernel.Shape[last] || !slices.Equal(a.Shape, slices.Concat(kernel.Shape[:last], b.Shape[:1])) {
		return kernel, fmt.Errorf("the product of its LoRA factors must have the kernel's shape %v, got %v and %v", kernel.Shape, a.Shape, b.Shape)
	}
	return Tensor{Name: kernel.Name, Shape: kernel.Shape, Read: func() ([]float32, error) {
		var matrices [3]blas32.General
		for i, tensor := range []Tensor{a, b, kernel} {
			values, err := tensor.Read()
			if err != nil {
				return nil, err
			}
			columns := tensor.Shape[len(tensor.Shape)-1]
			matrices[i] = blas32.General{Rows: len(values) / columns, Cols: columns, Stride: columns, Data: values}
		}
		blas32.Gemm(blas.NoTrans, blas.NoTrans, scale, matrices[0], matrices[1], 1, matrices[2])
		return matrices[2].Data, nil
	}}, nil
}
