package layers

import (
	"math"

	"github.com/staghorn-ml/staghorn/internal/graph/ops"
)

// RandomRotation turns each image in training counter-clockwise by a share of a full turn, drawn from
// Factor. It has no gradient, so no trained layer may come before it.
type RandomRotation struct {
	Factor        Span    `yaml:"factor" required:"true" min:"-1" max:"1"`
	FillMode      string  `yaml:"fill_mode" choices:"reflect constant wrap nearest"`
	FillValue     float64 `yaml:"fill_value"`
	Interpolation string  `yaml:"interpolation" choices:"bilinear nearest"`
	Seed          *int64  `yaml:"seed"`
	channelsLast  `yaml:",inline"`
}

// RandomZoom shows 1 + f times as much of each image in training. Without a WidthFactor it keeps the
// proportions. No trained layer may come before it.
type RandomZoom struct {
	HeightFactor  Span    `yaml:"height_factor" required:"true" min:"-1" max:"1"`
	WidthFactor   *Span   `yaml:"width_factor" min:"-1" max:"1"` // nil: the height's zoom
	FillMode      string  `yaml:"fill_mode" choices:"reflect constant wrap nearest"`
	FillValue     float64 `yaml:"fill_value"`
	Interpolation string  `yaml:"interpolation" choices:"bilinear nearest"`
	Seed          *int64  `yaml:"seed"`
	channelsLast  `yaml:",inline"`
}

// RandomTranslation shifts each image in training down and to the right by shares of its size. No
// trained layer may come before it.
type RandomTranslation struct {
	HeightFactor  Span    `yaml:"height_factor" required:"true" min:"-1" max:"1"`
	WidthFactor   Span    `yaml:"width_factor" required:"true" min:"-1" max:"1"`
	FillMode      string  `yaml:"fill_mode" choices:"reflect constant wrap nearest"`
	FillValue     float64 `yaml:"fill_value"`
	Interpolation string  `yaml:"interpolation" choices:"bilinear nearest"`
	Seed          *int64  `yaml:"seed"`
	channelsLast  `yaml:",inline"`
}

func init() {
	register(oneImage, func() Layer { return &RandomRotation{FillMode: "reflect", Interpolation: "bilinear"} })
	register(oneImage, func() Layer { return &RandomZoom{FillMode: "reflect", Interpolation: "bilinear"} })
	register(oneImage, func() Layer { return &RandomTranslation{FillMode: "reflect", Interpolation: "bilinear"} })
}

// warp reads each output pixel, at (x, y) from the centre, from row[0]*x + row[1]*y + row[2]: the first
// row gives the column and the second the line. An entry holds a number for each image, or is nil for 0.
func (c *call) warp(images *ops.Value, interpolation, fill string, fillValue float64, rows [2][3]*ops.Value) *ops.Value {
	zero := c.perImage(Span{}, nil, 0)
	centre := [2]float64{float64(images.Shape[2]-1) / 2, float64(images.Shape[1]-1) / 2}
	var entries []*ops.Value
	for axis, row := range rows {
		for i, entry := range row {
			if row[i] = zero; entry != nil {
				row[i] = c.Add(zero, entry)
			}
		}
		moved := c.Add(c.Scale(row[0], centre[0]), c.Scale(row[1], centre[1]))
		entries = append(entries, row[0], row[1], c.Add(row[2], c.Sub(c.Scalar(centre[axis]), moved)))
	}
	transforms := c.Reshape(c.Apply(ops.Concat{Axis: 3}, append(entries, zero, zero)...), 8)
	return c.Apply(ops.Warp{Interpolation: ops.Interpolation(interpolation), Fill: fill, FillValue: fillValue}, images, transforms)
}

func (l RandomRotation) lower(c *call, x *ops.Value) *ops.Value {
	if !c.draws() {
		return x
	}
	angle := c.Scale(c.perImage(l.Factor, l.Seed, 0), 2*math.Pi)
	cos, sin := c.Apply(ops.Cos, angle), c.Apply(ops.Sin, angle)
	return c.warp(x, l.Interpolation, l.FillMode, l.FillValue, [2][3]*ops.Value{{cos, c.Scale(sin, -1)}, {sin, cos}})
}

func (l RandomZoom) lower(c *call, x *ops.Value) *ops.Value {
	if !c.draws() {
		return x
	}
	down := c.Add(c.Scalar(1), c.perImage(l.HeightFactor, l.Seed, 0))
	across := down
	if l.WidthFactor != nil {
		across = c.Add(c.Scalar(1), c.perImage(*l.WidthFactor, l.Seed, 1))
	}
	return c.warp(x, l.Interpolation, l.FillMode, l.FillValue, [2][3]*ops.Value{{0: across}, {1: down}})
}

func (l RandomTranslation) lower(c *call, x *ops.Value) *ops.Value {
	if !c.draws() {
		return x
	}
	one := c.Scalar(1)
	up := c.Scale(c.perImage(l.HeightFactor, l.Seed, 0), -float64(x.Shape[1]))
	left := c.Scale(c.perImage(l.WidthFactor, l.Seed, 1), -float64(x.Shape[2]))
	return c.warp(x, l.Interpolation, l.FillMode, l.FillValue, [2][3]*ops.Value{{0: one, 2: left}, {1: one, 2: up}})
}
