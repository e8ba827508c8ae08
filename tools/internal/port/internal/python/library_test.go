package python

import (
	"testing"
	"testing/fstest"
)

// ignorant is a library that knows nothing, and lists the calls that nobody follows.
type ignorant struct {
	Library
	unknown []string
}

func (*ignorant) Provides(External) bool                             { return false }
func (*ignorant) OnCall(Value, Call) (Value, bool)                   { return nil, false }
func (*ignorant) OnAttribute(Value, string, *Node) (Value, bool)     { return nil, false }
func (*ignorant) OnBinary(string, Value, Value, *Node) (Value, bool) { return nil, false }
func (*ignorant) OnBind(string, Value, bool)                         {}
func (l *ignorant) OnUnknownCall(c Call)                             { l.unknown = append(l.unknown, c.Origin.Text) }

func TestACallThatNobodyFollowsIsUnknownAndReported(t *testing.T) {
	for _, call := range []string{"numpy.array(six)", "numpy.ndarray.copy()", "undefined(six)", "six.anything()", "Holder()(six)"} {
		cells, err := ParseFile("a.py", []byte("import numpy\nclass Holder: pass\ndef twice(n): return 2 * n\nsix = twice(3)\nresult = "+call), "")
		if err != nil {
			t.Fatal(err)
		}
		library := &ignorant{}
		in := NewInterpreter(&Project{Folder: fstest.MapFS{}, Home: "."}, "a.py", library)
		in.Run(cells)
		if _, unknown := in.Variable("result").(Unknown); !unknown || in.Variable("six") != 6 || len(library.unknown) != 1 || library.unknown[0] != call {
			t.Errorf("%s gave %v for %v, and the library was told of %q", call, in.Variable("result"), in.Variable("six"), library.unknown)
		}
	}
}
