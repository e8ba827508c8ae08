package serving

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/staghorn-ml/staghorn/internal/testkit"
)

const quickPoll = 5 * time.Millisecond

var versionFiles = []string{"saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001",
	"assets.extra/model_config.json", "assets.extra/staghorn.json"}

func savedTiny(t *testing.T, seed int64) string {
	path := filepath.Join(t.TempDir(), "saved")
	testkit.Must(t, tinyModel(t, seed).Save(path, false))
	return path
}

// copyPart copies the first share of a version's file.
func copyPart(t *testing.T, from, to, name string, share float64) {
	content, err := os.ReadFile(filepath.Join(from, name))
	testkit.Must(t, err)
	testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o777))
	testkit.Must(t, os.WriteFile(filepath.Join(to, name), content[:int(share*float64(len(content)))], 0o666))
}

func (r *running) rescan() {
	r.refreshing.Lock()
	defer r.refreshing.Unlock()
	r.refresh()
}

func TestAHalfCopiedVersionWaitsUntilItIsWhole(t *testing.T) {
	base, next, file := t.TempDir(), savedTiny(t, 2), noisePNG(t, 1, side)
	_, err := Publish(tinyModel(t, 1), base)
	testkit.Must(t, err)
	server := start(t, Options{Poll: -1}, Model{Name: "tiny", Path: base})
	answeredBy := func(version int64) {
		t.Helper()
		server.rescan()
		got := decoded[photoReply](t, server.send(photoPath, string(file)))
		if testkit.Close(t, "scores", got.Predictions[0].Scores, scoresOf(t, tinyModel(t, version), file), 1e-5); got.Version != version {
			t.Errorf("version %d answered, want %d", got.Version, version)
		}
	}
	for _, name := range versionFiles {
		answeredBy(1)
		copyPart(t, next, filepath.Join(base, "2"), name, 0.5)
		answeredBy(1)
		server.send("/v1/models/tiny/versions/2", "").expect(t, 200, `"END"`)
		copyPart(t, next, filepath.Join(base, "2"), name, 1)
	}
	answeredBy(2)
	server.send("/v1/models/tiny/versions/1:predict_image", string(file)).expect(t, 404, "Specific(tiny, 1)")

	diverged := tinyModel(t, 3)
	diverged.Model.Output().Weights[1].Values[0] = float32(math.NaN())
	testkit.Must(t, diverged.Save(filepath.Join(base, "3", "any-name.keras"), false))
	answeredBy(2)
	server.send("/v1/models/tiny", "").expect(t, 200, "gave NaN")
	testkit.Must(t, tinyModel(t, 3).Save(filepath.Join(base, "3", "any-name.keras"), true))
	answeredBy(3)

	testkit.Must(t, os.RemoveAll(filepath.Join(base, "3"))) // a rollback
	answeredBy(2)
	testkit.Must(t, os.RemoveAll(base))
	answeredBy(2)
}

func TestPoliciesLabelsAndReconfiguring(t *testing.T) {
	base, file := t.TempDir(), string(noisePNG(t, 1, side))
	var publishing sync.WaitGroup
	for range 3 {
		model := tinyModel(t, 1)
		publishing.Go(func() {
			if _, err := Publish(model, base); err != nil {
				t.Error(err)
			}
		})
	}
	publishing.Wait()
	models := []Model{{Name: "all", Path: base, Latest: math.MaxInt, Labels: map[string]int64{"stable": 2}},
		{Name: "two", Path: base, Latest: 2}, {Name: "old", Path: base, Versions: []int64{1}}}
	server := start(t, Options{}, models...)
	for _, want := range []string{`"all","versions":[3,2,1]`, `"two","versions":[3,2]`, `"old","versions":[1]`} {
		server.send("/v1/models", "").expect(t, 200, want)
	}
	server.send("/v1/models/all/labels/stable:predict_image", file).expect(t, 200, `"version":"2"`)
	server.send("/v1/models/all/labels/canary:predict_image", file).expect(t, 400, "Unrecognized servable version label")

	testkit.Must(t, server.SetModels([]Model{models[0], {Name: "late", Path: filepath.Join(base, "nowhere")}}))
	server.send("/v1/models/two", "").expect(t, 404, "Could not find any versions")
	server.send("/v1/models/all:predict_image", file).expect(t, 200, `"version":"3"`)
	server.send("/readyz", "").expect(t, 503, "no version")
}

func TestOnlyNumberedFoldersCountBesideAModel(t *testing.T) {
	base := t.TempDir()
	for _, name := range []string{"model.h5", "1", "2"} {
		testkit.Must(t, tinyModel(t, 1).Save(filepath.Join(base, name), false))
	}
	testkit.Must(t, os.WriteFile(filepath.Join(base, "7"), nil, 0o666))
	start(t, Options{}, Model{Name: "tiny", Path: base}).send("/v1/models", "").expect(t, 200, `"versions":[2]`)
	if path, err := Publish(tinyModel(t, 1), base); err != nil || filepath.Base(path) != "3" {
		t.Errorf("published %s, %v, want version 3", path, err)
	}
	if _, err := Publish(tinyModel(t, 1), filepath.Join(base, "1")); err == nil {
		t.Error("published into a model")
	}
}

func TestALabelMovesOnlyToAVersionThatRuns(t *testing.T) {
	base, saved, file := t.TempDir(), savedTiny(t, 2), string(noisePNG(t, 1, side))
	testkit.Must(t, tinyModel(t, 1).Save(filepath.Join(base, "1"), false))
	copyPart(t, saved, filepath.Join(base, "2"), versionFiles[0], 0.5)
	testkit.Must(t, tinyModel(t, 1).Save(filepath.Join(base, "3"), false))
	labelled := func(version int64) Model {
		return Model{Name: "tiny", Path: base, Versions: []int64{version, 3}, Labels: map[string]int64{"stable": version}}
	}
	const stable = "/v1/models/tiny/labels/stable:predict_image"
	server := start(t, Options{Poll: -1}, labelled(1))
	testkit.Must(t, server.SetModels([]Model{labelled(2)}))
	server.rescan()
	server.send(stable, file).expect(t, 200, `"version":"1"`)
	server.send("/v1/models", "").expect(t, 200, `"labels":{"stable":1}`)
	for _, name := range versionFiles {
		copyPart(t, saved, filepath.Join(base, "2"), name, 1)
	}
	server.rescan()
	server.send(stable, file).expect(t, 200, `"version":"2"`)
	server.send("/v1/models", "").expect(t, 200, `"versions":[3,2]`)
}

var stressRequests = flag.Int("requests", 3000, "requests in TestSwapsUnderLoad, with a swap for each 500; the full test has 100000")

// TestSwapsUnderLoad has 64 clients, a tenth of whose requests are malformed. Before every third swap
// a broken version is published, which must never answer.
func TestSwapsUnderLoad(t *testing.T) {
	const clients, requestsPerSwap = 64, 500
	base, file := t.TempDir(), noisePNG(t, 1, side)
	sources, input := []string{savedTiny(t, 0), savedTiny(t, 1)}, instancesOf(inputOf(t, file))
	scores := [][]float32{scoresOf(t, tinyModel(t, 0), file), scoresOf(t, tinyModel(t, 1), file)}
	publish := func(version int, damaged string) {
		draft := filepath.Join(base, "draft")
		for _, name := range versionFiles {
			copyPart(t, sources[version/2%2], draft, name, map[bool]float64{true: 0.5, false: 1}[name == damaged])
		}
		testkit.Must(t, os.Rename(draft, filepath.Join(base, strconv.Itoa(version))))
	}
	publish(0, "")
	server := start(t, Options{Poll: 4 * quickPoll}, Model{Name: "tiny", Path: base})
	malformed := [][2]string{{tensorPath, input[:99]}, {tensorPath, `{"instances": [[1]]}`}, {photoPath, string(file[:60])}, {tensorPath, `{"inputs": "x"}`}}
	var wrong atomic.Int64
	request := func(i int) {
		var r reply
		var right bool
		switch {
		case i%10 == 0:
			r = server.send(malformed[i/10%4][0], malformed[i/10%4][1])
			right = r.code == 400
		case i%2 == 0:
			var got struct{ Predictions [][]float32 }
			r = server.send(tensorPath, input)
			right = json.Unmarshal([]byte(r.body), &got) == nil && r.code == 200 &&
				slices.ContainsFunc(scores, func(want []float32) bool { return testkit.RelativeError(got.Predictions[0], want) < 1e-5 })
		default:
			var got photoReply
			r = server.send(photoPath, string(file))
			right = json.Unmarshal([]byte(r.body), &got) == nil && r.code == 200 && got.Version%2 == 0 &&
				testkit.RelativeError(got.Predictions[0].Scores, scores[got.Version/2%2]) < 1e-5
		}
		if !right && wrong.Add(1) < 5 {
			t.Errorf("request %d: got %d %s", i, r.code, r.body)
		}
	}

	// The clients never get more than a swap ahead, so that every swap is under load.
	work := make(chan int, requestsPerSwap)
	var working sync.WaitGroup
	for range clients {
		working.Go(func() {
			for i := range work {
				request(i)
			}
		})
	}
	defer working.Wait()
	defer close(work)
	swaps, memory := *stressRequests/requestsPerSwap, []float64{}
	for swap := 1; swap <= swaps; swap++ {
		if swap%3 == 0 {
			publish(2*swap-1, versionFiles[swap/3%len(versionFiles)])
			eventually(t, "the broken version is tried", func() bool { return server.model("tiny").failures[int64(2*swap-1)].err != nil })
		}
		for i := range requestsPerSwap {
			work <- swap*requestsPerSwap + i
		}
		publish(2*swap, "")
		eventually(t, "the new version runs", func() bool { return server.model("tiny").versions[int64(2*swap)] != nil })
		if swap%max(1, swaps/10) == 0 {
			memory = append(memory, math.Round(testkit.ResidentMB(t)))
		}
	}
	t.Logf("%d requests, %d swaps, %d broken versions; resident MB along the way: %v", swaps*requestsPerSwap, swaps, swaps/3, memory)
	if half := len(memory) / 2; slices.Min(memory[len(memory)-2:]) > 1.1*slices.Max(memory[:half]) {
		t.Errorf("resident memory grew: %v MB", memory)
	}
}
