package denormals

import "testing"

var smallestNormal = float32(0x1p-126)

func TestFlushLastsForOneCall(t *testing.T) {
	var inside float32
	Flush(func() { inside = smallestNormal / 4 })
	if after := smallestNormal / 4; inside != 0 || after == 0 {
		t.Errorf("got %g inside and %g after, want 0 and a denormal", inside, after)
	}
}
