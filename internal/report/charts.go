package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/staghorn-ml/staghorn/training/metrics"
)

// A chart is small enough to be read at a phone's width.
const chartWidth, chartHeight = 4.4 * vg.Inch, 3 * vg.Inch

// mostMarks is the longest series whose points are marked.
const mostMarks = 40

// series is one line of a chart.
type series struct {
	name   string
	points plotter.XYs
	guide  bool // drawn gray and dashed
}

// chart is some lines on common axes.
type chart struct {
	title, x, y    string
	xTicks, yTicks plot.TickerFunc
	lines          []series
}

// draw puts the legend under the chart, where it covers no line.
func (c chart) draw(name string) (Figure, error) {
	const legendGap = 4
	p := newPlot(c.title)
	p.X.Label.Text, p.Y.Label.Text, p.X.Tick.Marker, p.Y.Tick.Marker = c.x, c.y, c.xTicks, c.yTicks
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{Y: 225}
	p.Add(grid)
	legend := p.Legend
	legend.Left, legend.Padding, legend.XOffs = true, legendGap, 3*margin
	lines := slices.DeleteFunc(slices.Clone(c.lines), func(s series) bool { return len(s.points) == 0 })
	for i, s := range lines {
		line, marks, err := plotter.NewLinePoints(s.points)
		if err != nil {
			return Figure{}, err
		}
		line.Color, line.Width = seriesColors[i%len(seriesColors)], 1.6
		marks.GlyphStyle = draw.GlyphStyle{Color: line.Color, Radius: 2, Shape: draw.CircleGlyph{}}
		if s.guide || i >= len(seriesColors) {
			line.Dashes = []vg.Length{4, 3}
		}
		if s.guide {
			line.Color, line.Width = color.Gray{Y: 120}, 1
		} else if len(s.points) <= mostMarks {
			p.Add(marks)
		}
		p.Add(line)
		legend.Add(shortened(s.name), line)
	}
	if p.Y.Min == p.Y.Max { // gonum would widen the axis past 0 and 100%
		p.Y.Min, p.Y.Max = 0, max(p.Y.Max, 1)
	}
	legendHeight := vg.Length(len(lines)) * (fontSize + legendGap)
	return render(name, chartWidth, chartHeight+legendHeight, func(page draw.Canvas) {
		p.Draw(draw.Crop(page, 0, -margin, legendHeight, 0))
		legend.Draw(page)
	})
}

// roundTicks returns at most seven ticks at round numbers, at least leastStep apart.
func roundTicks(leastStep float64, label func(value float64) string) plot.TickerFunc {
	return func(low, high float64) (ticks []plot.Tick) {
		rough := max((high-low)/6, leastStep)
		power := math.Pow(10, math.Floor(math.Log10(rough)))
		multiples := []float64{1, 2, 5, 10}
		step := power * multiples[slices.IndexFunc(multiples, func(m float64) bool { return m*power >= rough*(1-1e-9) })]
		for i := range 7 {
			if value := (math.Ceil(low/step-1e-9) + float64(i)) * step; value <= high+step*1e-9 {
				ticks = append(ticks, plot.Tick{Value: min(max(value, low), high), Label: label(value)})
			}
		}
		return ticks
	}
}

var (
	countTicks  = roundTicks(1, func(value float64) string { return strconv.Itoa(int(value)) })
	numberTicks = roundTicks(1e-6, func(value float64) string { return fmt.Sprintf("%.5g", value) })
	shareTicks  = roundTicks(1e-4, func(value float64) string { return fmt.Sprintf("%.4g%%", 100*value) })
)

// byEpoch returns the epochs in which a figure was measured and is a number.
func byEpoch(name string, history metrics.History, figure string) series {
	s := series{name: name}
	for epoch, logs := range history {
		if value, measured := logs[figure]; measured && value-value == 0 {
			s.points = append(s.points, plotter.XY{X: float64(epoch + 1), Y: value})
		}
	}
	return s
}

func curves(title string, history metrics.History, figure string, ticks plot.TickerFunc) chart {
	return chart{title: title, x: "epoch", xTicks: countTicks, yTicks: ticks,
		lines: []series{byEpoch("training", history, figure), byEpoch("validation", history, "val_"+figure)}}
}

// ValidationFigure draws the validation accuracy by epoch of several runs, which have the given names.
func ValidationFigure(name string, runs []string, histories []metrics.History) (Figure, error) {
	c := chart{title: "Validation accuracy", x: "epoch", xTicks: countTicks, yTicks: shareTicks}
	for i, history := range histories {
		c.lines = append(c.lines, byEpoch(runs[i], history, "val_accuracy"))
	}
	if !slices.ContainsFunc(c.lines, func(s series) bool { return len(s.points) > 0 }) {
		return Figure{}, fmt.Errorf("%s would be empty: none of the runs has a history with val_accuracy", name)
	}
	return c.draw(name)
}

// coverageChart shows the accuracy of the most confident answers, for up to 100 shares of them.
func coverageChart(byConfidence []metrics.Prediction, accuracy float64) chart {
	kept := series{name: "the most confident answers"}
	correct, stride := 0, (len(byConfidence)+99)/100
	for i, p := range byConfidence {
		if p.Correct() {
			correct++
		}
		// No threshold parts answers of equal confidence.
		if last := i == len(byConfidence)-1; last || i >= stride*(len(kept.points)+1)-1 && byConfidence[i+1].Confidence() < p.Confidence() {
			kept.points = append(kept.points, plotter.XY{X: float64(i+1) / float64(len(byConfidence)), Y: float64(correct) / float64(i+1)})
		}
	}
	return chart{title: "Accuracy against coverage", x: "images answered", y: "accuracy", xTicks: shareTicks, yTicks: shareTicks,
		lines: []series{kept, {name: "all answers", guide: true, points: plotter.XYs{{X: 0, Y: accuracy}, {X: 1, Y: accuracy}}}}}
}

func calibrationChart(calibration metrics.Calibration) chart {
	measured := series{name: "this model"}
	for _, bin := range calibration.Bins {
		measured.points = append(measured.points, plotter.XY{X: bin.Confidence, Y: bin.Accuracy})
	}
	return chart{title: "Accuracy at each confidence", x: "confidence", y: "accuracy", xTicks: shareTicks, yTicks: shareTicks,
		lines: []series{measured, {name: "as right as it is sure", guide: true, points: plotter.XYs{{X: 0, Y: 0}, {X: 1, Y: 1}}}}}
}
