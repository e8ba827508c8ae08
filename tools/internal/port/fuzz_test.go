package port

import (
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

func TestWorkIsBounded(t *testing.T) {
	for _, code := range []string{
		"def f(): f()\nf()", "[[[0 for a in range(999)] for b in range(999)] for c in range(999)]",
		"a = [0]\nfor i in range(99): a = a + a", "a = [0]\nfor i in range(99): a += a", strings.Repeat("(", 500) + "1" + strings.Repeat(")", 500),
		"import keras\nclass A(keras.Model):\n  def call(self, x): return self(x)\nA().compile()",
		"class A:\n  pass\na = A(); A.__call__ = a; a()", "import keras; a = keras.layers.Lambda(0)\nclass A: pass\nA.__init__ = A; A()",
	} {
		if _, err := script(t.Context(), "a.py", []byte(code), projectWith(), Options{}); err == nil || !strings.Contains(err.Error(), "line ") {
			t.Errorf("%.40s: got %v", code, err)
		}
	}
}

// holdsItsPromise checks that a script ends in an error, or in a config that loads unless it has problems.
func holdsItsPromise(t *testing.T, code string) {
	defer func() {
		if failure := recover(); failure != nil {
			t.Fatalf("%v from\n%s\n%s", failure, code, debug.Stack())
		}
	}()
	result, err := script(t.Context(), "a.py", []byte(code), projectWith(), Options{Data: "absent"})
	if err != nil {
		return
	}
	if _, err := config.Parse(result.Config); (err != nil) != (len(result.Problems) > 0) {
		t.Errorf("got %v from\n%s", err, result.Config)
	}
}

// TestMixedScripts swaps expressions between scripts, which keeps them valid Python far more often than changing bytes does.
func TestMixedScripts(t *testing.T) {
	expressions := make([][]string, len(ported))
	for i, c := range ported {
		var collect func(n *python.Node)
		collect = func(n *python.Node) {
			if python.Among(n.Kind, "call attribute subscript identifier integer string list tuple binary_operator none") {
				expressions[i] = append(expressions[i], n.Text)
			}
			for _, child := range n.Children {
				collect(child)
			}
		}
		cells, err := python.ParseFile("a.py", []byte(c[0]), "")
		testkit.Must(t, err)
		collect(cells[0])
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	for range 500 {
		i := random.IntN(len(ported))
		code := ported[i][0]
		for range 1 + random.IntN(3) {
			old, from := pick(expressions[i]), []int{i, random.IntN(len(ported))}[random.IntN(2)]
			if at := strings.LastIndex(code[:len(code)-random.IntN(len(code)/2)], old); at >= 0 {
				code = code[:at] + pick(append(expressions[from], "[]", "()", "None", "''", "-1", "{}")) + code[at+len(old):]
			}
		}
		holdsItsPromise(t, code)
	}
}

func FuzzScript(f *testing.F) {
	f.Add(around("x = x[:100].reshape(-1, 784) / 2; d = {'a': [i for i in (1, 2) if i]}"))
	f.Add(around("def f(a, *b, c=1, **d):\n  with a as b: return f'{c}'\ntry: f(*c)\nfinally: pass"))
	for _, c := range ported {
		f.Add(c[0])
	}
	f.Fuzz(holdsItsPromise)
}
