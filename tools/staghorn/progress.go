package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/staghorn-ml/staghorn/training"
	"github.com/staghorn-ml/staghorn/training/metrics"
	"golang.org/x/term"
)

const redrawEvery = 100 * time.Millisecond

// progress shows one bar at a time on standard error, if that is a terminal.
type progress struct {
	shown bool
	task  string
	bar   *progressbar.ProgressBar
	drawn time.Time
}

func newProgress() *progress { return &progress{shown: term.IsTerminal(int(os.Stderr.Fd()))} }

func (p *progress) update(task string, done, total int) {
	p.draw(task, done, total, func() string { return "" })
}

func (p *progress) draw(task string, done, total int, detail func() string) {
	switch {
	case !p.shown:
	case done >= total:
		p.clear()
	case task != p.task:
		p.clear()
		p.task, p.bar = task, progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(), progressbar.OptionSetDescription(task))
	case time.Since(p.drawn) >= redrawEvery:
		p.bar.Describe(task + detail())
		_ = p.bar.Set(done) // a bar that cannot be drawn stops nothing
		p.drawn = time.Now()
	}
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.task, p.bar = "", nil
}

// epochs returns the callback for fit.verbose: 1 is a bar and a line for each epoch, 2 the lines alone.
func (p *progress) epochs(verbose int) training.Callback {
	var callback training.Callback
	if verbose > 0 {
		callback.EpochEnd = func(f *training.Fit) error {
			p.clear()
			logs := f.Logs()
			notify(fmt.Sprintf("Epoch %d/%d - %.1fs%s - learning_rate: %.3g", f.Epoch(), f.Epochs(), logs["seconds"], figures(logs), logs["learning_rate"]))
			return nil
		}
	}
	if verbose == 1 && p.shown {
		callback.BatchEnd = func(f *training.Fit) error {
			p.draw(fmt.Sprintf("Epoch %d/%d", f.Epoch()+1, f.Epochs()), f.Batch(), f.Batches(), func() string {
				return fmt.Sprintf(" - loss: %.4f", f.Logs()["loss"])
			})
			return nil
		}
	}
	return callback
}

func figures(logs metrics.Logs) string {
	var text strings.Builder
	for _, name := range (metrics.History{logs}).Columns() {
		if value, measured := logs[name]; measured && name != "seconds" && name != "learning_rate" {
			fmt.Fprintf(&text, " - %s: %.4f", name, value)
		}
	}
	return text.String()
}
