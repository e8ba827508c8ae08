package report

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/staghorn-ml/staghorn/training/metrics"
)

// The page shows a heat map of more than mostMapClasses only on request, and at first one of partClasses.
const mostMapClasses, partClasses = 20, 14

// mixUps returns the cells of the confusion matrix that hold mistakes, the commonest first.
func mixUps(scores *metrics.Scores) []metrics.Cell {
	found := slices.DeleteFunc(scores.Cells(), func(c metrics.Cell) bool { return c.True == c.Predicted })
	slices.SortStableFunc(found, func(a, b metrics.Cell) int { return cmp.Compare(b.Images, a.Images) })
	return found
}

// mostConfused returns, in order, up to count classes: those of the commonest mix-ups, then the first.
func mostConfused(scores *metrics.Scores, count int) []int {
	chosen := map[int]bool{}
	var classes []int
	choose := func(class int) {
		if !chosen[class] && len(classes) < count {
			chosen[class], classes = true, append(classes, class)
		}
	}
	for _, m := range mixUps(scores) {
		choose(m.True)
		choose(m.Predicted)
	}
	for class := range scores.Classes {
		choose(class)
	}
	slices.Sort(classes)
	return classes
}

// heatMap draws the confusion matrix of up to count classes. A cell's shade is its share of its
// true class: blue where right, and red where wrong.
func heatMap(name string, scores *metrics.Scores, count int) (Figure, error) {
	const gap, axisTitle = 5, 2 * fontSize
	classes := mostConfused(scores, count)
	cell, size := min(max(280/vg.Length(len(classes)), 20), 72), vg.Length(fontSize)
	if len(classes) > mostMapClasses {
		cell, size = 14, 8
	}
	side := cell * vg.Length(len(classes))
	rowLabel, number := lettering(size, draw.XRight), lettering(size, draw.XCenter)
	var labels []string
	var labelWidth vg.Length
	for i, class := range classes {
		labels = append(labels, shortened(scores.Classes[class]))
		labelWidth = max(labelWidth, rowLabel.Width(labels[i]))
	}
	columnLabel, labelHeight := number, size
	columnLabel.YAlign = draw.YBottom
	if labelWidth > cell-2 {
		columnLabel, labelHeight = lettering(size, draw.XLeft), labelWidth
		columnLabel.Rotation = math.Pi / 2
	}
	left, top := axisTitle+labelWidth+gap, axisTitle+labelHeight+gap
	return render(name, left+side+2*margin, top+side+2*margin, func(c draw.Canvas) {
		corner := vg.Point{X: c.Min.X + left, Y: c.Max.Y - top}
		centre := func(row, column int) vg.Point {
			return vg.Point{X: corner.X + (vg.Length(column)+0.5)*cell, Y: corner.Y - (vg.Length(row)+0.5)*cell}
		}
		title, middle := lettering(fontSize, draw.XCenter), min(side/2, 160)
		title.Color = color.Gray{Y: 90}
		c.FillText(title, vg.Point{X: corner.X + middle, Y: c.Max.Y - fontSize/2}, "predicted class")
		title.Rotation = math.Pi / 2
		c.FillText(title, vg.Point{X: c.Min.X + fontSize/2, Y: corner.Y - middle}, "true class")
		rule := draw.LineStyle{Color: color.Gray{Y: 228}, Width: 0.5}
		for i := range len(classes) + 1 {
			offset := vg.Length(i) * cell
			c.StrokeLine2(rule, corner.X, corner.Y-offset, corner.X+side, corner.Y-offset)
			c.StrokeLine2(rule, corner.X+offset, corner.Y, corner.X+offset, corner.Y-side)
		}
		for i, label := range labels {
			c.FillText(rowLabel, vg.Point{X: corner.X - gap, Y: centre(i, 0).Y}, label)
			c.FillText(columnLabel, vg.Point{X: centre(0, i).X, Y: corner.Y + gap}, label)
		}
		for _, at := range scores.Cells() {
			row, hasRow := slices.BinarySearch(classes, at.True)
			if column, hasColumn := slices.BinarySearch(classes, at.Predicted); hasRow && hasColumn {
				drawCell(c, centre(row, column), cell, size, at.Images, scores.PerClass[at.True].Support, row == column)
			}
		}
	})
}

func drawCell(c draw.Canvas, centre vg.Point, side, size vg.Length, images, of int, right bool) {
	ink, strength := wrongColor, 0.1+0.9*float64(images)/float64(of)
	if right {
		ink = seriesColors[0]
	}
	tint := func(level uint8) uint8 { return uint8(255 - strength*float64(255-level)) }
	half := vg.Point{X: side / 2, Y: side / 2}
	c.SetColor(color.RGBA{tint(ink.R), tint(ink.G), tint(ink.B), 255})
	c.Fill(vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}.Path())
	count := strconv.Itoa(images)
	number := lettering(min(size, 1.6*side/vg.Length(len(count))), draw.XCenter)
	if strength > 0.75 {
		number.Color = color.White
	}
	c.FillText(number, centre, count)
}
