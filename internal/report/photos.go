package report

import (
	"cmp"
	"context"
	"image"
	"image/color"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/staghorn-ml/staghorn/internal/dataset"
	"github.com/staghorn-ml/staghorn/preprocessing"
)

// Photo is an image file with the answer that a model gave for it.
type Photo struct {
	Path       string
	Label      string
	Confidence float64 // 0: none is shown
	Truth      string  // the right label, if it is known and another
}

// thumbnail is a Photo that is decoded and shrunk.
type thumbnail struct {
	Photo
	Picture image.Image
}

// thumbnails decodes photos in parallel, as the recipe reads them, and leaves out those that can no longer be read.
func thumbnails(photos []Photo, recipe *preprocessing.Recipe, threads int) []thumbnail {
	shrunk := make([]thumbnail, len(photos))
	var group errgroup.Group
	group.SetLimit(cmp.Or(threads, runtime.GOMAXPROCS(0)))
	for i, photo := range photos {
		group.Go(func() error {
			file, err := dataset.ReadFile(photo.Path)
			if err == nil {
				_, err = recipe.AllowingBlank().WithDecoded(context.Background(), file, func(pixels *preprocessing.Pixels) { shrunk[i] = thumbnail{photo, tile(pixels)} })
			}
			return err
		})
	}
	_ = group.Wait() // a missing picture is no reason to lose the others
	return slices.DeleteFunc(shrunk, func(t thumbnail) bool { return t.Picture == nil })
}

// PhotoFigure draws photos in rows, each above its label and confidence. The name's ending chooses
// the format; see [CheckFigureName].
func PhotoFigure(name, title string, photos []Photo, recipe *preprocessing.Recipe, threads int) (Figure, error) {
	return photoGrid(name, title, thumbnails(photos, recipe, threads))
}

func photoGrid(name, title string, photos []thumbnail) (Figure, error) {
	const mostColumns, line, columnPitch = 6, fontSize + 2, tileSide + 18
	captionLines := 1
	if slices.ContainsFunc(photos, func(t thumbnail) bool { return t.Truth != "" }) {
		captionLines = 2
	}
	rowPitch := tileSide + vg.Length(captionLines*line) + 10
	columns, rows := min(len(photos), mostColumns), (len(photos)+mostColumns-1)/mostColumns
	heading, caption := lettering(fontSize, draw.XLeft), lettering(fontSize-2, draw.XCenter)
	width := max(vg.Length(columns)*columnPitch, heading.Width(title)) + 2*margin
	return render(name, width, titleHeight+vg.Length(rows)*rowPitch+2*margin, func(c draw.Canvas) {
		c.FillText(heading, vg.Point{X: c.Min.X, Y: c.Max.Y - fontSize}, title)
		for i, photo := range photos {
			centre := vg.Point{X: c.Min.X + (vg.Length(i%mostColumns)+0.5)*columnPitch, Y: c.Max.Y - titleHeight - vg.Length(i/mostColumns)*rowPitch - tileSide/2}
			drawTile(c, centre, photo.Picture)
			at := vg.Point{X: centre.X, Y: centre.Y - tileSide/2 - line/2 - 2}
			if caption.Color = color.Black; photo.Truth != "" {
				c.FillText(caption, vg.Point{X: at.X, Y: at.Y - line}, fitted("is "+photo.Truth, caption, columnPitch-4))
				caption.Color = wrongColor
			}
			confidence := ""
			if photo.Confidence > 0 {
				confidence = " " + Percent(photo.Confidence)
			}
			c.FillText(caption, at, fitted(photo.Label, caption, columnPitch-4-caption.Width(confidence))+confidence)
		}
	})
}
