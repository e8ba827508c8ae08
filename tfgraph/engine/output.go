package engine

import "github.com/staghorn-ml/staghorn/tfgraph"

// Output runs a batch and returns the model's output alone, without a copy. The caller frees it.
func (p *Predictor) Output(batch *tfgraph.Tensor) (*tfgraph.Tensor, error) {
	feed, err := p.pass.network.Feed(batch)
	if err != nil {
		return nil, err
	}
	results, err := p.session.Run([]tfgraph.Feed{feed}, []tfgraph.Value{p.pass.Output})
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
