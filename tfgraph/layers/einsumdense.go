package layers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// EinsumDense combines the last axes of its input with a kernel. Its equation either replaces them by
// new axes, as "abc,cde->abde" does, or multiplies them elementwise, as "abc,c->abc" does. An ellipsis
// may stand for the first axes. Its weights are kernel and bias (if BiasAxes).
type EinsumDense struct {
	Equation          string         `yaml:"equation" required:"true"`
	OutputShape       []*int         `yaml:"output_shape" required:"true" min:"1"` // without the batch and the ellipsis; null keeps a size that no weight has
	Activation        ActivationName `yaml:"activation"`
	BiasAxes          string         `yaml:"bias_axes,omitempty"` // the letters of the output that the bias varies along
	KernelInitializer Initializer    `yaml:"kernel_initializer"`
	BiasInitializer   Initializer    `yaml:"bias_initializer"`
	KernelRegularizer *Regularizer   `yaml:"kernel_regularizer"`
	BiasRegularizer   *Regularizer   `yaml:"bias_regularizer"`
	KernelConstraint  *Constraint    `yaml:"kernel_constraint"`
	BiasConstraint    *Constraint    `yaml:"bias_constraint"`
}

func init() {
	register(oneInput, func() Layer {
		return &EinsumDense{Activation: ActivationLinear, KernelInitializer: glorotUniform, BiasInitializer: zeros}
	})
}

var einsumForm = regexp.MustCompile(`^(\.\.\.)?([a-zA-Z]{1,5}),([a-zA-Z]{1,8})->(\.\.\.)?([a-zA-Z]{1,5})$`)

// einsum is an equation by its groups of letters: kept+read,read+added->kept+added. If it adds none, it
// may be kept+read,read->kept+read. Digits stand for the axes of an ellipsis.
type einsum struct {
	kept, read, added string
	elementwise       bool
	elided            int
}

// parseEinsum reads an equation for an input with so many axes, and reports whether it has such a form.
func parseEinsum(equation string, rank int) (e einsum, ok bool) {
	parts := einsumForm.FindStringSubmatch(equation)
	if parts == nil || parts[1] != parts[4] || len(parts[2]) > rank {
		return e, false
	}
	if parts[1] != "" {
		e.elided = rank - len(parts[2])
	}
	input, kernel, output := "01234"[:e.elided]+parts[2], parts[3], "01234"[:e.elided]+parts[5]
	start := strings.Index(input, kernel[:1])
	if start < 1 || len(input) != rank {
		return e, false
	}
	e.kept, e.read, e.elementwise = input[:start], input[start:], input == output
	e.added, ok = strings.CutPrefix(kernel, e.read)
	letters := []byte(input + e.added)
	slices.Sort(letters)
	return e, ok && output == e.output() && len(slices.Compact(letters)) == len(letters) && (e.added == "" || !e.elementwise)
}

func (e einsum) output() string {
	if e.elementwise {
		return e.kept + e.read
	}
	return e.kept + e.added
}

func (l EinsumDense) lower(c *call, x *ops.Value) *ops.Value {
	e, ok := parseEinsum(l.Equation, len(x.Shape))
	if !ok {
		return c.refuse(`equation must work on the last axes of the input %v, as "abc,cde->abde", "abc,c->abc" and "...c,cd->...d" do, got %q`,
			shapeOf(x), l.Equation)
	}
	shape := l.resultShape(c, e, x)
	if c.err != nil {
		return nil
	}
	kept, read, added := x.Shape[:len(e.kept)], Shape(x.Shape[len(e.kept):]), Shape(shape[len(e.kept):])
	var y *ops.Value
	if e.elementwise {
		y = c.Mul(x, c.trained("kernel", l.KernelInitializer.withFans(1, read.Size()), l.KernelRegularizer, l.KernelConstraint, read...))
	} else {
		kernel := c.matrix("kernel", l.KernelInitializer, l.KernelRegularizer, l.KernelConstraint, read, added)
		y = c.reshaped(c.Apply(ops.Product{}, c.reshaped(x, append(slices.Clone(kept), read.Size())...), kernel), shape...)
	}
	if l.BiasAxes != "" {
		y = c.Add(y, c.trained("bias", l.BiasInitializer, l.BiasRegularizer, l.BiasConstraint, l.biasShape(c, e.output(), shape)...))
	}
	return c.activate(l.Activation, y)
}

// resultShape completes OutputShape with the sizes of the axes that the input has too.
func (l EinsumDense) resultShape(c *call, e einsum, x *ops.Value) []int {
	letters, first := e.output(), max(1, e.elided)
	if len(l.OutputShape) != len(letters)-first {
		c.refuse("output_shape must have %d sizes for the equation %q, got %d", len(letters)-first, l.Equation, len(l.OutputShape))
		return nil
	}
	shape := slices.Clone(x.Shape[:len(letters)-len(e.added)])
	for i, size := range l.OutputShape {
		switch axis := first + i; {
		case axis < len(shape) && size != nil && *size != shape[axis]:
			c.refuse("output_shape must keep the size %d of the input's axis %c, got %d", shape[axis], letters[axis], *size)
		case size == nil && (axis >= len(e.kept) || strings.IndexByte(l.BiasAxes, letters[axis]) >= 0):
			c.refuse("output_shape must give the size of the axis %c, which a weight has, got null", letters[axis])
		case axis >= len(shape):
			shape = append(shape, *size)
		}
	}
	return shape
}

// biasShape starts at the first of BiasAxes, and has a size of 1 for each later axis that they leave out.
func (l EinsumDense) biasShape(c *call, letters string, output []int) (shape []int) {
	for axis, letter := range letters {
		if strings.ContainsRune(l.BiasAxes, letter) {
			shape = append(shape, output[axis])
		} else if shape != nil {
			shape = append(shape, 1)
		}
	}
	if strings.Trim(l.BiasAxes, strings.TrimLeft(letters[1:], "1234")) != "" {
		c.refuse("bias_axes must be letters of the output of %q, other than the batch's, got %q", l.Equation, l.BiasAxes)
	}
	return shape
}
