package network

import (
	"errors"
	"sync"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/tfgraph/layers"
)

// ValuesAtOnce bounds the output of any one layer for a batch that is predicted: 256 MB.
const ValuesAtOnce = 64 << 20

// Predictor runs a model whose weights no longer change. It is safe for concurrent use.
type Predictor struct {
	pass    *Pass
	session *tf.Session

	open   sync.RWMutex // is held for reading while direct runs
	direct *direct      // nil if each run needs the session
}

// Prediction is what a model gives for a batch.
type Prediction struct {
	// Output has one row for each sample, and Logits the same before a final softmax or sigmoid.
	Output, Logits []float32
	// Penalty is what the regularizers add to the batch's loss.
	Penalty float32
}

// NewPredictor starts a session with a copy of the model's weights. The caller closes it.
func NewPredictor(model *layers.Model, options Options) (*Predictor, error) {
	if model == nil {
		return nil, errors.New("a model is needed, got nil")
	}
	net := New(model, options)
	pass := net.Forward(Mode{constant: true, int8: options.Int8})
	var frees []tf.Value
	for _, weight := range pass.plan.spentWeights() {
		if variable := net.Variables[weight]; variable != nil {
			frees = append(frees, net.Graph.Op("DestroyResourceOp", nil, variable.Handle))
		}
	}
	session, err := net.Start()
	if err != nil {
		return nil, err
	}
	p := &Predictor{pass: pass, session: session}
	if _, err = session.Run(nil, nil, frees...); err == nil {
		p.direct, err = newDirect(pass, session)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Predict runs a batch of samples of the model's input shape: float32, or uint8 under [Options.Pixels].
func (p *Predictor) Predict(batch *tf.Tensor) (Prediction, error) {
	p.open.RLock()
	defer p.open.RUnlock()
	if !p.direct.takes(batch) {
		return p.pass.Predict(p.session, batch)
	}
	if _, err := p.pass.network.Feed(batch); err != nil {
		return Prediction{}, err
	}
	return p.direct.predict(batch)
}

// Close waits for the predictions in progress and frees the session.
func (p *Predictor) Close() error {
	p.open.Lock()
	defer p.open.Unlock()
	p.direct = nil
	err := p.session.Close()
	if net := p.pass.network; err == nil && net.Fast() {
		net.team.Release()
	}
	return err
}

// Predict runs the pass on a batch, in a session of its network.
func (p *Pass) Predict(session *tf.Session, batch *tf.Tensor) (Prediction, error) {
	feed, err := p.network.Feed(batch)
	if err != nil {
		return Prediction{}, err
	}
	results, err := session.RunFloats([]tf.Feed{feed}, []tf.Value{p.Output, p.Logits, p.Penalty})
	if err != nil {
		return Prediction{}, err
	}
	return Prediction{results[0], results[1], results[2][0]}, nil
}

// Output runs a batch and returns the model's output alone, without a copy. The caller frees it.
func (p *Predictor) Output(batch *tf.Tensor) (*tf.Tensor, error) {
	feed, err := p.pass.network.Feed(batch)
	if err != nil {
		return nil, err
	}
	results, err := p.session.Run([]tf.Feed{feed}, []tf.Value{p.pass.Output})
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
