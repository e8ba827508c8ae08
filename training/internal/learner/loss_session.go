package learner

import (
	"cmp"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/task"
)

// LossSession computes a loss outside training, by the same ops.
type LossSession struct {
	task                       task.Task
	session                    *tf.Session
	logits, targets, perSample tf.Value
}

// StartLoss opens a session for a loss. The caller closes it.
func StartLoss(l *Loss, kind task.Task) (s *LossSession, err error) {
	g := tf.NewGraph()
	s = &LossSession{task: kind, logits: g.Placeholder("logits", tf.Float, -1, kind.Outputs()),
		targets: g.Placeholder("targets", tf.Float, -1, kind.Classes())}
	s.perSample, _ = l.build(g, s.logits, s.targets, kind, nil)
	s.session, err = tf.NewSession(g, tf.SessionOptions{Inline: true})
	return s, err
}

// Sum returns the total loss of a batch.
func (s *LossSession) Sum(logits, targets []float32) (total float64, err error) {
	samples := len(logits) / s.task.Outputs()
	logitsTensor, logitsErr := tf.TensorOf(logits, samples, s.task.Outputs())
	targetsTensor, targetsErr := tf.TensorOf(targets, samples, s.task.Classes())
	defer tf.Free(logitsTensor, targetsTensor)
	if err := cmp.Or(logitsErr, targetsErr); err != nil {
		return 0, err
	}
	results, err := s.session.RunFloats([]tf.Feed{{Input: s.logits, Tensor: logitsTensor}, {Input: s.targets, Tensor: targetsTensor}},
		[]tf.Value{s.perSample})
	if err != nil {
		return 0, err
	}
	for _, value := range results[0] {
		total += float64(value)
	}
	return total, nil
}

// Close frees the session.
func (s *LossSession) Close() error { return s.session.Close() }
