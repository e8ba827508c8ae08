package learner

import (
	"math/rand/v2"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/task"
	"github.com/staghorn-ml/staghorn/internal/testkit"
)

func TestLossOfSeveralLabelsEqualsTensorFlows(t *testing.T) {
	const images, classes = 8, 3
	type weighted struct {
		Logits, Targets, Weights []float32
		Smoothing                float64
	}
	random := rand.New(rand.NewPCG(1, 2))
	cases := []weighted{{}, {Weights: []float32{0, 1, 7}}, {Weights: []float32{0.5, 3, 1}, Smoothing: 0.1}}
	for i := range cases {
		for range images * classes { // some targets are mixed, as under MixUp
			cases[i].Logits = append(cases[i].Logits, float32(8*random.NormFloat64()))
			cases[i].Targets = append(cases[i].Targets, []float32{0, 1, 0.3}[random.IntN(3)])
		}
	}
	var wanted []struct{ Losses, Gradient []float32 }
	testkit.Python(t, "testdata/weighted_loss.py", cases, &wanted)
	for i, c := range cases {
		g, loss := tf.NewGraph(), &Loss{Class: task.BinaryLoss, LabelSmoothing: c.Smoothing}
		losses, gradient := loss.build(g, tf.Const(g, c.Logits, images, classes), tf.Const(g, c.Targets, images, classes),
			task.ForThresholds(task.DefaultThresholds(classes)), c.Weights)
		session, err := tf.NewSession(g, tf.SessionOptions{Inline: true})
		testkit.Must(t, err)
		got, err := session.RunFloats(nil, []tf.Value{losses, gradient})
		testkit.Must(t, err)
		testkit.Close(t, "losses", got[0], wanted[i].Losses, 1e-5)
		testkit.Close(t, "gradient", got[1], wanted[i].Gradient, 1e-5)
		testkit.Must(t, session.Close())
	}
}
