package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// svgPage is an SVG canvas with a white ground, fonts that every browser has, and photos stored as
// JPEG, which takes a tenth of PNG's room. Photos lie above all else.
type svgPage struct {
	*vgsvg.Canvas
	photos bytes.Buffer
}

func newSVGPage(width, height vg.Length) vg.CanvasWriterTo {
	p := &svgPage{Canvas: vgsvg.New(width, height)}
	p.SetColor(color.White)
	p.Fill(vg.Rectangle{Max: vg.Point{X: width, Y: height}}.Path())
	return p
}

func (p *svgPage) DrawImage(at vg.Rectangle, picture image.Image) {
	_, height := p.Size()
	fmt.Fprintf(&p.photos, `<image x="%.1f" y="%.1f" width="%.1f" height="%.1f" xlink:href="%s"/>`+"\n",
		at.Min.X, height-at.Max.Y, at.Size().X, at.Size().Y, pictureURL(picture))
}

func (p *svgPage) WriteTo(out io.Writer) (int64, error) {
	var drawing bytes.Buffer
	if _, err := p.Canvas.WriteTo(&drawing); err != nil {
		return 0, err
	}
	drawing.Truncate(bytes.LastIndex(drawing.Bytes(), []byte("</svg>")))
	fmt.Fprintf(&drawing, `%s<style>text{font-family:"Liberation Sans",Arial,Helvetica,sans-serif!important}</style></svg>`+"\n", &p.photos)
	return drawing.WriteTo(out)
}

// tinySide is the size up to which a picture is shown enlarged, where JPEG's losses would show.
const tinySide = 64

// pictureURL returns a data URL of a small picture.
func pictureURL(picture image.Image) string {
	var file bytes.Buffer // takes every write
	if size := picture.Bounds().Size(); max(size.X, size.Y) <= tinySide {
		_ = pngEncoder.Encode(&file, picture)
		return dataURL("image/png", file.Bytes())
	}
	_ = jpeg.Encode(&file, picture, &jpeg.Options{Quality: 82})
	return dataURL("image/jpeg", file.Bytes())
}

var pngEncoder = png.Encoder{CompressionLevel: png.NoCompression}

func dataURL(mediaType string, content []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(content)
}
