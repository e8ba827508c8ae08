package serving

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/staghorn-ml/staghorn/internal/memory"
	"github.com/staghorn-ml/staghorn/savedmodels"
	apipb "github.com/wamuir/graft/tensorflow/serving/apis_go_proto"
)

// served is a model's state at one time. It is replaced, never changed.
type served struct {
	Model
	versions map[int64]*version
	failures map[int64]failure
	// labels are those of Model, except where one has yet to move.
	labels map[string]int64
	// problem is why the model has no version, or why its folder cannot be read.
	problem error
}

// failure is a version that did not load. It is tried again when its files change, and after a while.
type failure struct {
	err   error
	stamp stamp
	at    time.Time
}

const retryAfter = time.Minute

func checkModels(models []Model) error {
	for i, model := range models {
		switch {
		case model.Name == "" || strings.ContainsAny(model.Name, "/:") || model.Name != strings.ToValidUTF8(model.Name, ""):
			return fmt.Errorf("a model's name must be text without / and :, got %q", model.Name)
		case slices.ContainsFunc(models[:i], func(other Model) bool { return other.Name == model.Name }):
			return fmt.Errorf("each model needs its own name, and %q is taken", model.Name)
		case model.Path == "" || strings.Contains(model.Path, "://"):
			return fmt.Errorf("the model %q needs a path on this machine, got %q", model.Name, model.Path)
		}
	}
	return nil
}

// SetModels replaces the list of models, and returns once each has loaded or failed to. Versions that
// stay are not reloaded, and those that leave finish their requests.
func (s *Server) SetModels(models []Model) error {
	if err := checkModels(models); err != nil {
		return err
	}
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	if s.closed {
		return errors.New("the server is closed")
	}
	s.wanted = slices.Clone(models)
	s.refresh()
	return nil
}

// refresh brings the models in line with their files. The caller holds s.refreshing.
func (s *Server) refresh() {
	for _, model := range s.wanted {
		old := cmp.Or(s.models[model.Name], &served{})
		next := s.refreshed(model, old)
		s.moveLabels(next, old)
		s.replace(model.Name, next)
	}
	for name := range s.models {
		if !slices.ContainsFunc(s.wanted, func(model Model) bool { return model.Name == name }) {
			s.replace(name, nil)
		}
	}
}

// refreshed loads what a model's policy asks for. A version that fails leaves its place to the one
// that ran before, and if none loads, all of those stay.
func (s *Server) refreshed(model Model, old *served) *served {
	next := &served{Model: model, versions: map[int64]*version{}, failures: map[int64]failure{}}
	paths, err := listVersions(model.Path)
	candidates, wanted := newestFirst(paths), max(1, model.Latest)
	if len(model.Versions) > 0 {
		candidates = slices.DeleteFunc(candidates, func(number int64) bool { return !slices.Contains(model.Versions, number) })
		wanted = len(candidates)
	}
	for _, number := range candidates {
		if len(next.versions) < wanted {
			s.loadIfChanged(next, old, number, paths[number])
		}
	}
	if len(next.versions) > 0 {
		return next
	}
	maps.Copy(next.versions, old.versions)
	switch {
	case err != nil:
		next.problem = err
	case len(candidates) > 0:
		next.problem = next.failures[candidates[0]].err
	default:
		next.problem = fmt.Errorf("%s holds neither a model nor a version to serve, such as 1/saved_model.pb", model.Path)
	}
	if len(candidates) == 0 && fmt.Sprint(next.problem) != fmt.Sprint(old.problem) {
		s.options.Log.Warn("found no version", "model", model.Name, "error", next.problem)
	}
	return next
}

// moveLabels leaves a label whose new version does not run with its old one, which then keeps running.
func (s *Server) moveLabels(next, old *served) {
	next.labels = maps.Clone(next.Labels)
	for label, wanted := range next.Labels {
		before, had := old.labels[label]
		if !had || before == wanted || next.versions[wanted] != nil || old.versions[before] == nil {
			continue
		}
		next.labels[label], next.versions[before] = before, cmp.Or(next.versions[before], old.versions[before])
		if old.Labels[label] != wanted {
			s.options.Log.Warn("a label stays until its new version runs", "model", next.Name, "label", label, "version", before, "wanted", wanted)
		}
	}
}

func (s *Server) loadIfChanged(next, old *served, number int64, path string) {
	source, err := locateVersion(path)
	now, running := stampOf(cmp.Or(source.Path, path)), old.versions[number]
	if running != nil {
		if next.versions[number] = running; running.stamp == now {
			return
		}
	}
	failed, has := old.failures[number]
	if has && failed.stamp == now && time.Since(failed.at) < retryAfter {
		next.failures[number] = failed
		return
	}
	var loaded *version
	if err == nil {
		loaded, err = s.loadUnchanging(next.Name, number, source, now)
	}
	if err != nil {
		next.failures[number] = failure{err, now, time.Now()}
		s.metrics.loadFailures.WithLabelValues(next.Name).Inc()
		if !has || failed.err.Error() != err.Error() {
			s.options.Log.Warn("a version did not load", "model", next.Name, "version", number, "error", err)
		}
		return
	}
	next.versions[number] = loaded
	s.options.Log.Info("serving", "model", next.Name, "version", number, "photos", loaded.noPhotos == nil)
}

func (s *Server) loadUnchanging(model string, number int64, source savedmodels.Source, before stamp) (*version, error) {
	loaded, err := s.load(model, number, source)
	if err != nil {
		return nil, err
	}
	if loaded.stamp = stampOf(source.Path); loaded.stamp != before {
		return nil, errors.Join(errors.New("its files changed while they were read"), loaded.close())
	}
	return loaded, nil
}

// replace gives new requests a model's next state, or nil, and closes the versions that have left
// once their requests are done.
func (s *Server) replace(name string, next *served) {
	s.mutex.Lock()
	old := cmp.Or(s.models[name], &served{})
	if s.models[name] = next; next == nil {
		delete(s.models, name)
		next = &served{}
	}
	s.mutex.Unlock()
	for number, leaving := range old.versions {
		if next.versions[number] == leaving {
			continue
		}
		s.background.Go(func() {
			leaving.users.Wait()
			if err := leaving.close(); err != nil {
				s.options.Log.Warn("a version did not close", "model", name, "version", number, "error", err)
			}
			memory.Release() // the collector cannot see the size of the graphs that finalizers free
		})
	}
}

// choose returns the version that a request names.
func (m *served) choose(spec *apipb.ModelSpec) (number int64, err error) {
	switch choice := spec.GetVersionChoice().(type) {
	case *apipb.ModelSpec_Version:
		return choice.Version.GetValue(), nil
	case *apipb.ModelSpec_VersionLabel:
		number, known := m.labels[choice.VersionLabel]
		if !known {
			return 0, invalid("Unrecognized servable version label: %.100s", choice.VersionLabel)
		}
		return number, nil
	}
	for loaded := range m.versions {
		number = max(number, loaded)
	}
	return number, nil
}

// use returns the version that a request names, and keeps it running until the request is released.
func (q *activeRequest) use(spec *apipb.ModelSpec) (*version, error) {
	if spec.GetName() == "" {
		return nil, invalid("Missing model name in request.")
	}
	q.server.mutex.RLock()
	defer q.server.mutex.RUnlock()
	model := cmp.Or(q.server.models[spec.Name], &served{})
	number, err := model.choose(spec)
	if err != nil {
		return nil, err
	}
	switch q.version = model.versions[number]; {
	case q.version != nil:
		q.version.users.Add(1)
		return q.version, nil
	case spec.VersionChoice == nil:
		return nil, notFound("Servable not found for request: Latest(%.200s)", spec.Name)
	}
	return nil, notFound("Servable not found for request: Specific(%.200s, %d)", spec.Name, number)
}

// snapshot returns the models by name.
func (s *Server) snapshot() []*served {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return slices.SortedFunc(maps.Values(s.models), func(a, b *served) int { return cmp.Compare(a.Name, b.Name) })
}

func (s *Server) model(name string) *served {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.models[name]
}
