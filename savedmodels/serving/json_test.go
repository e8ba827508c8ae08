package serving

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/internal/graph/tf"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	typespb "github.com/wamuir/graft/tensorflow/core/framework/types_go_proto"
)

func readJSON(body string, ports ...port) ([]tensor, bool, error) {
	t := &activeRequest{ctx: context.Background(), server: &Server{options: Options{Limits: DefaultLimits()}}}
	return t.readInputs([]byte(body), ports)
}

var (
	floatPort = []port{{name: "x", dtype: floatType}}
	mixedPort = []port{{name: "flag", dtype: typespb.DataType_DT_BOOL}, {name: "id", dtype: typespb.DataType_DT_INT8}, {name: "tag", dtype: stringType}}
	jsonCases = []struct {
		body  string
		ports []port
		want  string // the tensors written as columns, or a part of the error
	}{
		{`{"instances": [1, 2.5, -3e2]}`, floatPort, `[1.0,2.5,-300.0]`},
		{"\ufeff{\r\n\t\"inputs\" : [ [ 1 , 2 ] , [ 3 , 4 ] ] , \"key\": {\"a\": [null, true]} }\r\n", floatPort, `[[1.0,2.0],[3.0,4.0]]`},
		{`{"instances": [{"x": [NaN]}, {"x": [-Infinity]}, [Infinity]]}`, floatPort, `[[NaN],[-Infinity],[Infinity]]`},
		{`{"inputs": 7}`, floatPort, `7.0`},
		{`{"instances": [{"tag": "a\"\\", "id": [-128], "flag": true}, {"flag": false, "id": [127], "tag": {"b64": "/w=="}}]}`, mixedPort,
			`{"flag":[true,false],"id":[[-128],[127]],"tag":["a\"\\",{"b64":"/w=="}]}`},
		{`{"inputs": {"tag": ["é"], "id": [1, 2], "flag": [[true]]}}`, mixedPort, `{"flag":[[true]],"id":[1,2],"tag":["é"]}`},
		{``, floatPort, "The document is empty"},
		{`{}`, floatPort, "Missing 'inputs' or 'instances' key"},
		{`{"instances": []}`, floatPort, "No values in 'instances' array"},
		{`{"instances": 1}`, floatPort, "to be an list"},
		{`{"instances": [1], "inputs": [1]}`, floatPort, "only one of"},
		{`{"instances": [[1, 2], [3]]}`, floatPort, "unexpected size: 1"},
		{`{"instances": [[1], 2]}`, floatPort, "inside 2 lists"},
		{`{"instances": [[1], [[2]]]}`, floatPort, "inside 2 lists"},
		{`{"instances": [[]]}`, floatPort, "no empty list"},
		{`{"instances": [[1], [1,]]}`, floatPort, "expected a value"},
		{`{"instances": [01]}`, floatPort, "JSON Parse error"},
		{`{"instances": [1]} x`, floatPort, "expected the end"},
		{`{"instances": ["1"]}`, floatPort, "not of expected type: DT_FLOAT"},
		{`{"instances": [{"b64": "AA=="}]}`, floatPort, ":predict_image"},
		{`{"instances": [{"y": 1}]}`, floatPort, "does not have named input: y"},
		{`{"instances": [{"x": 1, "x": 2}]}`, floatPort, "given twice"},
		{`{"inputs": ` + strings.Repeat("[", 1000), floatPort, "at most 32 deep"},
		{`{"inputs": {"tag": "a", "id": 128, "flag": true}}`, mixedPort, "not of expected type: DT_INT8"},
		{`{"inputs": {"tag": {"b64": "*"}}}`, mixedPort, "Unable to base64 decode"},
		{`{"inputs": {"y": [{"z": "?"}], "x": [1]}}`, floatPort, `[1.0]`},
		{`{"inputs": {"y": 1}}`, floatPort, "Missing named input: x"},
		{`{"inputs": {"tag": "a", "id": 1}}`, mixedPort, "Missing named input: flag"},
		{`{"inputs": [1]}`, mixedPort, "expecting an object"},
	}
)

func TestJSONTensors(t *testing.T) {
	for _, c := range jsonCases {
		inputs, _, err := readJSON(c.body, c.ports...)
		if err != nil {
			if !strings.Contains(err.Error(), c.want) {
				t.Errorf("%.80s: got %v, want %s", c.body, err, c.want)
			}
		} else if got := string(appendEach(nil, c.ports, inputs, 0, 0)); got != c.want {
			t.Errorf("%.80s: got %s, want %s", c.body, got, c.want)
		}
	}
}

func TestSignatureNameIsFoundAnywhereAtTheTop(t *testing.T) {
	for body, want := range map[string]string{
		`{"signature_name": "a", "inputs": 1}`:                                "a",
		`{"inputs": {"signature_name": "}\\"}, "signature_name" : "b"}`:       "b",
		`{"instances": ["signature_name", "x"], "other": "signature_name"}`:   "",
		`{"instances": [{"signature_name": "inner"}], "signature_name": "c"}`: "c",
	} {
		if got, err := signatureName([]byte(body)); got != want || err != nil {
			t.Errorf("%s: got %q, %v, want %q", body, got, err, want)
		}
	}
}

// checkNumber holds the scanner to encoding/json and strconv.
func checkNumber(t *testing.T, text string) {
	want, err := strconv.ParseFloat(text, 64)
	s := &scanner{text: []byte(text)}
	got, is := s.float32()
	is = is && s.at == len(text)
	if valid := err == nil && json.Valid([]byte(text)); valid != is && !strings.ContainsAny(text, "NI") ||
		valid && math.Float32bits(got) != math.Float32bits(float32(want)) {
		t.Fatalf("%q: got %v, %v, want %v, %v", text, got, is, float32(want), valid)
	}
}

func TestNumbersRoundAsNumPyDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		near := float32(random.NormFloat64() * math.Pow(10, float64(random.IntN(30)-12)))
		halfway := (float64(near) + float64(math.Nextafter32(near, 0))) / 2
		for _, value := range []float64{float64(near), halfway, math.Nextafter(halfway, 0), math.Nextafter(halfway, 2*halfway)} {
			checkNumber(t, strconv.FormatFloat(value, 'f', random.IntN(30)-1, 64))
			checkNumber(t, strconv.FormatFloat(value, 'f', -1, 64))
			checkNumber(t, strconv.FormatFloat(value, 'e', -1, 64))
		}
	}
}

func FuzzNumber(f *testing.F) {
	for _, text := range []string{"0", "-0.0", "0.00392156862745098", "16777217", "1e39", "1e999", "123456789012345678901234.5", "1.", "-", "1e+"} {
		f.Add(text)
	}
	f.Fuzz(checkNumber)
}

// FuzzInputs checks that whatever is accepted is JSON, has as many values as its shape says, and reads
// back the same once written.
func FuzzInputs(f *testing.F) {
	for _, c := range jsonCases {
		f.Add(c.body, len(c.ports) > 1)
	}
	f.Fuzz(func(t *testing.T, body string, mixed bool) {
		ports := map[bool][]port{false: floatPort, true: mixedPort}[mixed]
		_, nameErr := signatureName([]byte(body))
		inputs, _, err := readJSON(body, ports...)
		if err != nil {
			return
		}
		// Control characters in a string are the one further thing that is let through.
		if plain := strings.TrimPrefix(body, "\ufeff"); !json.Valid([]byte(plain)) && !strings.ContainsFunc(plain, func(r rune) bool { return r < ' ' || r == 'N' || r == 'I' }) {
			t.Fatalf("accepted %q, which is not JSON", body)
		}
		if nameErr != nil && !strings.Contains(body, "signature_name") {
			t.Fatalf("%q: %v", body, nameErr)
		}
		for _, input := range inputs {
			if count, err := tf.Elements(input.shape); err != nil || count == 0 || count != len(input.strings)+len(input.data)/elementTypes[input.dtype].size {
				t.Fatalf("%q gave %+v", body, input)
			}
		}
		again, _, err := readJSON(`{"inputs":`+string(appendEach(nil, ports, inputs, 0, 0))+"}", ports...)
		same := func(a, b tensor) bool { return fmt.Sprint(a) == fmt.Sprint(b) }
		if err != nil && !strings.Contains(err.Error(), "deep") || err == nil && !slices.EqualFunc(inputs, again, same) {
			t.Fatalf("%q gave %v, and then %v, %v", body, inputs, again, err)
		}
	})
}

func FuzzExamples(f *testing.F) {
	f.Add(`{"x": [1, 2.5], "image": {"b64": "AA=="}, "ids": [1, 2], "none": [], "tag": "a"}`)
	f.Fuzz(func(t *testing.T, text string) {
		held := &activeRequest{server: &Server{options: Options{Limits: DefaultLimits()}}}
		s := newScanner([]byte(text))
		if _, err := held.readExample(s); err == nil {
			whole := newScanner([]byte(text))
			if err := whole.skip(); err != nil || whole.at != s.at {
				t.Fatalf("%q ends at %d as an example, and at %d as JSON: %v", text, s.at, whole.at, err)
			}
		}
	})
}

func BenchmarkReadImage(b *testing.B) {
	pixels := make([][3]float64, 224*224)
	for i := range 3 * len(pixels) {
		pixels[i/3][i%3] = float64(i*7%256) / 255
	}
	body, err := json.Marshal(map[string]any{"inputs": pixels})
	testkit.Must(b, err)
	b.SetBytes(int64(len(body)))
	for text := string(body); b.Loop(); {
		_, _, err := readJSON(text, floatPort...)
		testkit.Must(b, err)
	}
}
