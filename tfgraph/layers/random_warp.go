package layers

import (
	"math"
	"strings"

	"github.com/staghorn-ml/staghorn/tfgraph"
)

// Warping holds the arguments of the layers that move pixels at random. TensorFlow's C API cannot
// differentiate them, so no trained layer may come before one.
type Warping struct {
	FillMode      string  `yaml:"fill_mode" choices:"reflect constant wrap nearest"`
	FillValue     float64 `yaml:"fill_value"`
	Interpolation string  `yaml:"interpolation" choices:"bilinear nearest"`
	Augmenting    `yaml:",inline"`
}

// RandomRotation turns each image counter-clockwise by a share of a full turn, drawn from Factor.
type RandomRotation struct {
	Factor  Span `yaml:"factor" required:"true" min:"-1" max:"1"`
	Warping `yaml:",inline"`
}

// RandomZoom shows 1 + f times as much of each image. Without a WidthFactor it keeps the proportions.
type RandomZoom struct {
	HeightFactor Span  `yaml:"height_factor" required:"true" min:"-1" max:"1"`
	WidthFactor  *Span `yaml:"width_factor" min:"-1" max:"1"` // nil: the height's zoom
	Warping      `yaml:",inline"`
}

// RandomTranslation shifts each image down and to the right by shares of its size.
type RandomTranslation struct {
	HeightFactor Span `yaml:"height_factor" required:"true" min:"-1" max:"1"`
	WidthFactor  Span `yaml:"width_factor" required:"true" min:"-1" max:"1"`
	Warping      `yaml:",inline"`
}

func init() {
	warping := Warping{FillMode: "reflect", Interpolation: "bilinear"}
	register("RandomRotation", func() Layer { return &RandomRotation{Warping: warping} })
	register("RandomZoom", func() Layer { return &RandomZoom{Warping: warping} })
	register("RandomTranslation", func() Layer { return &RandomTranslation{Warping: warping} })
}

// warp reads each output pixel, at (x, y) from the centre, from row[0]*x + row[1]*y + row[2]: the first
// row gives the column and the second the line. An entry holds a number for each image, or is left
// out for 0.
func (w Warping) warp(c *Call, rows [2][3]tfgraph.Value) tfgraph.Value {
	zero, size := w.perImage(c, Span{}, 0), c.inputShape()
	centre := [2]float64{float64(size[1]-1) / 2, float64(size[0]-1) / 2}
	var entries tfgraph.Values
	for axis, row := range rows {
		for i, entry := range row {
			if row[i] = zero; entry.Valid() {
				row[i] = c.Add(zero, entry)
			}
		}
		moved := c.Add(c.Scale(row[0], centre[0]), c.Scale(row[1], centre[1]))
		entries = append(entries, row[0], row[1], c.Add(row[2], c.Sub(c.Scalar(centre[axis]), moved)))
	}
	transforms := c.Reshape(c.Op("ConcatV2", nil, append(entries, zero, zero), c.Int(3)), -1, 8)
	attrs := tfgraph.Attrs{"interpolation": strings.ToUpper(w.Interpolation), "fill_mode": strings.ToUpper(w.FillMode)}
	warped := c.Op("ImageProjectiveTransformV3", attrs, c.Inputs[0], transforms, c.Ints(size[:2]...), c.Scalar(w.FillValue))
	return c.Reshape(warped, size.Batched()...)
}

// Forward implements [Layer].
func (l *RandomRotation) Forward(c *Call) tfgraph.Value {
	return inTraining(c, func(tfgraph.Value) tfgraph.Value {
		angle := c.Scale(l.perImage(c, l.Factor, 0), 2*math.Pi)
		cos, sin := c.Op("Cos", nil, angle), c.Op("Sin", nil, angle)
		return l.warp(c, [2][3]tfgraph.Value{{cos, c.Scale(sin, -1)}, {sin, cos}})
	})
}

// Forward implements [Layer].
func (l *RandomZoom) Forward(c *Call) tfgraph.Value {
	return inTraining(c, func(tfgraph.Value) tfgraph.Value {
		down := c.Add(c.Scalar(1), l.perImage(c, l.HeightFactor, 0))
		across := down
		if l.WidthFactor != nil {
			across = c.Add(c.Scalar(1), l.perImage(c, *l.WidthFactor, 1))
		}
		return l.warp(c, [2][3]tfgraph.Value{{0: across}, {1: down}})
	})
}

// Forward implements [Layer].
func (l *RandomTranslation) Forward(c *Call) tfgraph.Value {
	return inTraining(c, func(tfgraph.Value) tfgraph.Value {
		one, size := c.Scalar(1), c.inputShape()
		up := c.Scale(l.perImage(c, l.HeightFactor, 0), -float64(size[0]))
		left := c.Scale(l.perImage(c, l.WidthFactor, 1), -float64(size[1]))
		return l.warp(c, [2][3]tfgraph.Value{{0: one, 2: left}, {1: one, 2: up}})
	})
}
