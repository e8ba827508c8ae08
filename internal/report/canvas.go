// Package report draws every figure, and writes report.html.
package report

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/staghorn-ml/staghorn/internal/wholefile"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// Figure is a picture and the file name that it should have, whose ending gives its format.
type Figure struct {
	Name    string
	Content []byte
}

const (
	dotsPerInch  = 144
	fontSize     = 10
	margin       = 8
	titleHeight  = 3 * fontSize
	longestLabel = 28 // characters
)

var sans = font.Font{Typeface: "Liberation", Variant: "Sans", Size: fontSize}

// The colours stay apart under colour blindness.
var (
	seriesColors = []color.RGBA{{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {86, 180, 233, 255}, {0, 0, 0, 255}}
	wrongColor   = color.RGBA{194, 59, 18, 255}
)

func raster(width, height vg.Length) *vgimg.Canvas {
	return vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch))
}

func jpegPage(w, h vg.Length) vg.CanvasWriterTo { return vgimg.JpegCanvas{Canvas: raster(w, h)} }

var pageByEnding = map[string]func(width, height vg.Length) vg.CanvasWriterTo{
	".png":  func(w, h vg.Length) vg.CanvasWriterTo { return vgimg.PngCanvas{Canvas: raster(w, h)} },
	".jpg":  jpegPage,
	".jpeg": jpegPage,
	".svg":  newSVGPage,
}

// CheckFigureName returns an error unless the name ends in .png, .jpg or .svg.
func CheckFigureName(name string) error {
	if pageByEnding[strings.ToLower(filepath.Ext(name))] == nil {
		return fmt.Errorf("a figure's name must end in .png, .jpg or .svg, got %q", name)
	}
	return nil
}

// render returns what paint draws on a white page.
func render(name string, width, height vg.Length, paint func(draw.Canvas)) (Figure, error) {
	if err := CheckFigureName(name); err != nil {
		return Figure{}, err
	}
	page := pageByEnding[strings.ToLower(filepath.Ext(name))](width, height)
	paint(draw.Crop(draw.New(page), margin, -margin, margin, -margin))
	var file bytes.Buffer
	_, err := page.WriteTo(&file)
	return Figure{name, wholefile.Marked(file.Bytes())}, err
}

func newPlot(title string) *plot.Plot {
	p := plot.New()
	p.Title.Text = title
	for _, style := range []*text.Style{&p.Title.TextStyle, &p.Legend.TextStyle, &p.X.Label.TextStyle, &p.Y.Label.TextStyle, &p.X.Tick.Label, &p.Y.Tick.Label} {
		style.Font = sans
	}
	return p
}

// lettering returns the style of black text whose middle is at the height given.
func lettering(size vg.Length, align text.XAlignment) text.Style {
	return text.Style{Color: color.Black, Font: font.From(sans, size), XAlign: align, YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
}

// shortened returns a user's text as one short line that XML can hold.
func shortened(label string) string { return cut(label, longestLabel) }

// cut keeps both ends of a longer label, since names that are alike differ at either.
func cut(label string, most int) string {
	letters := []rune(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || unicode.Is(unicode.Cf, r) {
			return r
		}
		return unicode.ReplacementChar
	}, label))
	if len(letters) <= most {
		return string(letters)
	}
	return string(letters[:most/2]) + "…" + string(letters[len(letters)-(most-1)/2:])
}

// fitted is [shortened], and no wider than width.
func fitted(label string, style text.Style, width vg.Length) string {
	most := longestLabel
	for most > 3 && style.Width(cut(label, most)) > width {
		most--
	}
	return cut(label, most)
}

// strip is one labelled row of a contact sheet.
type strip struct {
	Label    string
	Pictures []image.Image
}

// tileSide is the room that a picture has on a contact sheet, and tilePixels the same in pixels.
const (
	tileSide   = vg.Inch
	tilePixels = dotsPerInch
)

// contactSheet draws rows of pictures under a title.
func contactSheet(name, title string, strips []strip) (Figure, error) {
	const gap, pitch = 4, tileSide + 4
	style := lettering(fontSize, draw.XLeft)
	var labelWidth vg.Length
	columns := 0
	for _, s := range strips {
		labelWidth, columns = max(labelWidth, style.Width(shortened(s.Label))+2*gap), max(columns, len(s.Pictures))
	}
	width := max(labelWidth+vg.Length(columns)*pitch, style.Width(title)) + 2*margin
	return render(name, width, titleHeight+vg.Length(len(strips))*pitch+2*margin, func(c draw.Canvas) {
		c.FillText(style, vg.Point{X: c.Min.X, Y: c.Max.Y - fontSize}, title)
		for row, s := range strips {
			middle := c.Max.Y - titleHeight - vg.Length(row)*pitch - tileSide/2
			c.FillText(style, vg.Point{X: c.Min.X, Y: middle}, shortened(s.Label))
			for column, picture := range s.Pictures {
				drawTile(c, vg.Point{X: c.Min.X + labelWidth + vg.Length(column)*pitch + tileSide/2, Y: middle}, picture)
			}
		}
	})
}

// drawTile draws a picture in its own proportions.
func drawTile(c draw.Canvas, centre vg.Point, picture image.Image) {
	size := picture.Bounds().Size()
	half := vg.Point{X: vg.Length(size.X), Y: vg.Length(size.Y)}.Scale(tileSide / 2 / vg.Length(max(size.X, size.Y)))
	c.DrawImage(vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}, picture)
}
