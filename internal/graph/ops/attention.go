package ops

// Attention takes a query, a key and a value, each of shape (batch, tokens, Heads * size). For each head
// it gives softmax(query key' / sqrt(size)) value, in the same layout. The key has the query's size and
// the value's tokens. A fourth input, if there is one, has the shape of [Attention.Scores] and multiplies
// the result of the softmax, as dropout does.
type Attention struct{ Heads int }

func (Attention) result(in []*Value) Type { return in[0].withSizes(2, in[2].Shape[2]) }

// Scores returns the type of the softmax's result: (batch, heads, the query's tokens, the key's tokens).
func (o Attention) Scores(query, key *Value) Type {
	return Type{Shape: []int{Batch, o.Heads, query.Shape[1], key.Shape[1]}}
}
