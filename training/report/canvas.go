// Package report draws figures.
package report

import (
	"bytes"
	"image"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// Figure is a picture and the file name that it should have.
type Figure struct {
	Name string
	PNG  []byte
}

const (
	dotsPerInch  = 144
	fontSize     = 10
	longestLabel = 28 // characters
)

var sans = font.From(font.Font{Typeface: "Liberation", Variant: "Sans"}, fontSize)

// render returns what paint draws on a white page.
func render(name string, width, height vg.Length, paint func(draw.Canvas)) (Figure, error) {
	page := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))
	const margin = 8
	paint(draw.Crop(draw.New(page), margin, -margin, margin, -margin))
	var file bytes.Buffer
	_, err := vgimg.PngCanvas{Canvas: page}.WriteTo(&file)
	return Figure{name, file.Bytes()}, err
}

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text = title
	for _, style := range []*text.Style{&p.Title.TextStyle, &p.Legend.TextStyle, &p.X.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label} {
		style.Font = sans
	}
	return p
}

func shortened(label string) string {
	if letters := []rune(label); len(letters) > longestLabel {
		return string(letters[:longestLabel-1]) + "…"
	}
	return label
}

// strip is one labelled row of a contact sheet.
type strip struct {
	label    string
	pictures []image.Image
}

// tileSide is the room that a picture has on a contact sheet, and tilePixels the same in pixels.
const (
	tileSide   = vg.Inch
	tilePixels = dotsPerInch
)

// contactSheet draws rows of pictures under a title, each picture in its own proportions.
func contactSheet(name, title string, strips []strip) (Figure, error) {
	const gap, titleHeight, pitch = 4, 3 * fontSize, tileSide + 4
	style := text.Style{Color: color.Black, Font: sans, YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
	var labelWidth vg.Length
	columns := 0
	for _, s := range strips {
		labelWidth, columns = max(labelWidth, style.Width(shortened(s.label))+2*gap), max(columns, len(s.pictures))
	}
	width := max(labelWidth+vg.Length(columns)*pitch, style.Width(title)) + 4*gap
	return render(name, width, titleHeight+vg.Length(len(strips))*pitch+4*gap, func(c draw.Canvas) {
		c.FillText(style, vg.Point{X: c.Min.X, Y: c.Max.Y - fontSize}, title)
		for row, s := range strips {
			middle := c.Max.Y - titleHeight - vg.Length(row)*pitch - tileSide/2
			c.FillText(style, vg.Point{X: c.Min.X, Y: middle}, shortened(s.label))
			for column, picture := range s.pictures {
				size := picture.Bounds().Size()
				half := vg.Point{X: vg.Length(size.X), Y: vg.Length(size.Y)}.Scale(tileSide / 2 / vg.Length(max(size.X, size.Y)))
				centre := vg.Point{X: c.Min.X + labelWidth + vg.Length(column)*pitch + tileSide/2, Y: middle}
				c.DrawImage(vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}, picture)
			}
		}
	})
}
