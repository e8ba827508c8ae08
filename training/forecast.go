package training

import (
	"fmt"
	"math"
	"time"
)

const (
	timedSteps = 3 // after the first, which also prepares the session
	// scoringShare is about the time that scoring an image takes, over that of training on it.
	scoringShare = 0.4
)

// forecast returns a callback that tells the user, after a few steps, how long the rest of the stage will take.
func (f *Fit) forecast() Callback {
	var steps int
	var started time.Time
	return Callback{BatchEnd: func(*Fit) error {
		switch steps++; steps {
		case 1:
			started = time.Now()
		case 1 + timedSteps:
			left := f.stage().epochs*f.Batches() - f.at.Step
			scored := (f.Epochs()-f.Epoch()+1)*len(f.data.Validation.Items) + len(f.data.Train.Items)
			work := float64(left) + scoringShare*float64(scored)/float64(f.cfg.Fit.BatchSize)
			f.options.notify("Fine-tuning will take %s, for %d more steps", roughly(time.Since(started).Minutes()/timedSteps*work), left)
		}
		return nil
	}}
}

func roughly(minutes float64) string {
	if minutes < 1.5 {
		return "a minute or so"
	}
	return fmt.Sprintf("about %.0f minutes", math.Round(minutes))
}
