package layout

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

// candidate is a table in a folder that names some of its images.
type candidate struct {
	path      string
	directory string // where its paths start, unless that is its own folder
	role      Split
	forOne    bool // its name or its folder says which split it is for
	named     bool // its header or its name says that it holds labels
	rows      int
	source    *Source
	labels    map[string]string // by image
	err       error             // why it cannot be read; then it has no source
}

func pathOfCandidate(c *candidate) string { return c.path }

// mostTables is how many tables in a folder are looked at, the nearest to its top first.
const mostTables = 200

// answerWords name tables of a model's answers.
var answerWords = words("submission submissions submit prediction predictions pred preds predicted result results output outputs history log logs requirements " +
	"readme license report reports statistics stats distribution duplicate duplicates")

// tablesIn returns the tables of a tree that may hold its labels.
func (r *reader) tablesIn(t *tree) (found []*candidate) {
	paths := filter(t.tables, func(path string) bool {
		inside := strings.TrimPrefix(filepath.Dir(path), t.root.path)
		return !mentions(stemOf(path), answerWords) && !mentions(inside, answerWords) && !strings.HasPrefix(filepath.Base(path), "~$") &&
			!slices.Contains(r.data.Exclude, config.Exclusion(path)) && mayNameImages(path)
	})
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	for _, path := range paths[:min(len(paths), mostTables)] {
		if c := r.candidateAt(t, path); c != nil && r.ctx.Err() == nil {
			found = append(found, c)
		}
	}
	return found
}

var imageHint = regexp.MustCompile(`(?i)\.(jpe?g|png|tiff?|bmp|webp|heic)|file|path|im(a?g)|id\b`)

// mayNameImages spares reading a large table whose start has no sign of them, such as one of pixels.
func mayNameImages(path string) bool {
	const large = 4 << 20
	file, size, err := files.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := headOf(path)
	return size < large || strings.HasPrefix(head, "PK") || strings.Contains(head, "\x00") || imageHint.MatchString(head) && strings.Count(head, "\n") > 2
}

func (r *reader) candidateAt(t *tree, path string) *candidate {
	c := &candidate{path: path}
	if c.role, _, c.forOne = splitIn(stemOf(path)); !c.forOne {
		c.role, c.forOne = splitOfFolder(t.root.path, filepath.Dir(path))
	}
	var opened *labelTable
	var err error
	for _, c.directory = range slices.Compact([]string{cmp.Or(r.data.Directory, filepath.Dir(path)), cmp.Or(r.data.Directory, t.root.path)}) {
		if opened, err = r.openTable(path, c.directory, c.role); err == nil || isDoubt(err) {
			break
		}
	}
	if c.directory == filepath.Dir(path) {
		c.directory = ""
	}
	if err != nil {
		head := headOf(path)
		c.named = mentions(head, likelyLabelWords) || errors.Is(err, errSeveralSheets)
		if isDoubt(err) || errors.Is(err, errSeveralSheets) || strings.Contains(err.Error(), "UTF-8") && imageHint.MatchString(head) && c.named {
			c.err = err
			return c
		}
		if imageHint.MatchString(head) && !mentions(filepath.Ext(path), words("txt json")) { // those are seldom meant as tables
			t.unfit = cmp.Or(t.unfit, err)
		}
		return nil
	}
	if len(opened.Rows) < 2 {
		return nil
	}
	c.source, c.err = opened.source(r.data.Classes)
	if _, isStated := errors.AsType[*config.Error](c.err); isStated && c.role != Train || errors.Is(c.err, errNoLabelColumn) {
		t.unfit = cmp.Or(t.unfit, c.err)
		return nil
	}
	c.rows, c.named = len(opened.Rows), opened.named || mentions(stemOf(path), words("label labels annotation annotations truth"))
	if c.err != nil {
		c.source = nil
		return c
	}
	c.labels = map[string]string{}
	splits := map[Split]bool{}
	for _, row := range c.source.Rows {
		c.labels[row.Path] = strings.Join(classKeys(row.Classes).sorted(), "|")
		if !c.forOne {
			c.role, _ = splitOfFolder(t.root.path, filepath.Dir(row.Path))
			splits[c.role] = true
		}
	}
	if len(splits) > 1 || c.source.marksSplits && !c.forOne {
		c.role = Train
	}
	if len(c.source.Classes()) < 2 && (r.mode != ForModel || len(c.source.Classes()) == 0) { // a placeholder, as in a contest's test table
		t.unfit = cmp.Or(t.unfit, fmt.Errorf("%s gives all its images one label, in %s", path, c.source.labelsFrom))
		return nil
	}
	return c
}

// agrees reports whether two labellings match one to one on the images that they share, and counts those.
func agrees(a, b map[string]string) (shared int, agree bool) {
	var p pairing
	agree = true
	for image, label := range a {
		if other, found := b[image]; found {
			shared++
			agree = p.add(label, other) && agree
		}
	}
	for label, other := range p.forward { // the same names for other classes
		_, swapped := p.backward[label]
		agree = agree && (label == other || !swapped || isNumber(label))
	}
	return shared, agree
}

// bestTable returns the table for a split, or nil. Any other must agree with it, or be much smaller.
func bestTable(found []*candidate, role Split) (*candidate, error) {
	tables := filter(found, func(c *candidate) bool { return c.role == role })
	if len(tables) == 0 {
		return nil, nil
	}
	if named := filter(tables, func(c *candidate) bool { return c.named }); len(named) > 0 {
		tables = named
	}
	if at := slices.IndexFunc(tables, func(c *candidate) bool { return c.err != nil }); at >= 0 && len(tables) == 1 {
		return tables[at], tables[at].err
	}
	rank := func(c *candidate) []int {
		if c.err != nil {
			return nil
		}
		return []int{count(c.source.marksSplits), count(c.forOne), len(c.labels), count(!all(c.source.Classes(), isNumber))}
	}
	largest := len(slices.MaxFunc(tables, func(a, b *candidate) int { return len(a.labels) - len(b.labels) }).labels)
	tables = filter(tables, func(c *candidate) bool { return c.err != nil || 10*len(c.labels) > largest })
	slices.SortStableFunc(tables, func(a, b *candidate) int { return slices.Compare(rank(b), rank(a)) })
	best := tables[0]
	if all(tables[1:], func(other *candidate) bool {
		shared, agree := agrees(best.labels, other.labels)
		nested := 10*shared >= 9*min(len(best.labels), len(other.labels))
		return other.err == nil && agree && nested
	}) {
		return best, best.err
	}
	d := doubt{cause: fmt.Sprintf("several tables label the %s images, and they differ", role)}
	for _, c := range tables {
		d.offer(c.meaning(), c.settings(role)...)
	}
	for split := role + 1; split < splitCount; split++ {
		if held, err := bestTable(found, split); held != nil && err == nil {
			d.keepHeldOut(split, held.path)
		}
	}
	return best, d
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (c *candidate) meaning() string {
	if c.err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(c.err.Error(), c.path), ";")
		return "not yet readable: " + strings.TrimLeft(cause, ": ")
	}
	return fmt.Sprintf("%s of %s", Counted(len(c.labels), "image"), Some(c.source.Classes()))
}

// settings returns the keys and values that make a table the source of a split.
func (c *candidate) settings(role Split) []string {
	if c.directory != "" {
		return []string{role.String(), c.path, "directory", c.directory}
	}
	return []string{role.String(), c.path}
}

// weigh chooses between a tree's tables and the reading of its folders.
func (r *reader) weigh(t *tree, tables []*candidate, byFolders reading, foldersErr error) (found reading, err error) {
	if err := r.ctx.Err(); err != nil {
		return reading{}, err
	}
	defer func() {
		r.unused = append(r.unused, filter(mapped(tables, pathOfCandidate), func(path string) bool { return !slices.Contains(found.sources[:], path) })...)
	}()
	best, tableErr := bestTable(tables, Train)
	for _, role := range []Split{Test, Validation} { // only these images are labelled
		if best == nil && foldersErr != nil {
			best, tableErr = bestTable(tables, role)
		}
	}
	useTable := best != nil
	switch {
	case best == nil:
	case foldersErr != nil || r.data.XCol != "" || r.data.YCol != "":
		if best.err == nil && !errors.Is(foldersErr, errNoLabels) && foldersErr != nil && (best.source.labelsFrom == labelsFromFolders || 4*best.reach() < t.root.count && !best.forOne) {
			return reading{}, foldersErr
		}
	default:
		if useTable, tableErr = r.prefersTable(t, tables, best, tableErr, byFolders); tableErr != nil {
			return reading{}, tableErr
		}
	}
	found = byFolders
	if useTable {
		if tableErr != nil {
			return reading{}, tableErr
		}
		found = reading{directory: best.directory, classes: best.source.Classes()}
		found.sources[Train] = best.path
	} else if errors.Is(foldersErr, errNoLabels) && t.unfit != nil && !t.annotated && len(t.root.masks) == 0 {
		return reading{}, fmt.Errorf("%w. A table was passed over: %w", foldersErr, t.unfit)
	} else if foldersErr != nil {
		return reading{}, foldersErr
	}
	return found, r.addHeldOut(t, &found, tables, best)
}

// reach returns the number of images in the folders where a table's images are.
func (c *candidate) reach() (images int) {
	folders := set{}
	for path := range c.labels {
		folders.add(filepath.Dir(path))
	}
	for folder := range folders {
		found, _ := files.List(folder) // it was listed before
		images += len(found.Files)
	}
	return images
}

// prefersTable decides between the best table and class folders that could be read as well.
func (r *reader) prefersTable(t *tree, tables []*candidate, best *candidate, tableErr error, byFolders reading) (bool, error) {
	levels, _ := parseLevels(byFolders.layout)
	labels := map[string]string{}
	for _, root := range byFolders.sources {
		t.root.eachImage(func(path string) {
			if root == "" || !files.IsWithin(path, root) {
				return
			}
			if row, _, fits := levels.rowOf(root, path); fits {
				labels[path] = ClassKey(row.Classes[0])
			}
		})
	}
	shared, agree := agrees(best.labels, labels)
	names, known := byFolders.classes, classKeys(byFolders.classes)
	switch {
	case len(names) < 2, byFolders.layout == byFileName && (best.err == nil || best.named) && 4*best.rows > len(labels):
		return true, tableErr
	case shared > 0 && agree: // then the table is of use only for its splits
		hasSplits := best.source.marksSplits || best.forOne && slices.ContainsFunc(tables, func(c *candidate) bool { return c.role != Train })
		return tableErr == nil && hasSplits && !byFolders.hasSplits() && 4*shared > len(labels), nil
	case areSerial(names) && best.named && (best.err != nil || !slices.ContainsFunc(best.source.Classes(), func(class string) bool { return known[ClassKey(class)] })),
		shared == 0 && len(best.labels) > 4*len(labels):
		return true, tableErr
	case !best.named && !areSerial(names), best.rows > 0 && 10*best.rows < len(labels):
		return false, nil
	}
	d := doubt{cause: fmt.Sprintf("the labels in %s differ from the folders of %s", best.path, byFolders.sources[Train])}
	if best.err != nil {
		d.cause = fmt.Sprintf("%s has class folders, and also the table %s", byFolders.sources[Train], best.path)
	}
	d.offer("the table: "+best.meaning(), best.settings(Train)...)
	d.offer("the folders: "+Some(names), "layout", byFolders.layout)
	return false, d
}

// areSerial reports whether folders are told apart only by a number or a letter, as parts, dates and cameras are.
func areSerial(names []string) bool {
	stems := setOf(mapped(names, func(name string) string {
		return strings.Join(filter(wordsIn(name), func(word string) bool { return len(word) > 1 }), " ")
	})...)
	return len(stems) == 1 || all(names, isContainer) || all(names, isSubject)
}

// addHeldOut gives a reading the validation and test sources that it lacks: tables or, beside a table, class folders.
func (r *reader) addHeldOut(t *tree, found *reading, tables []*candidate, training *candidate) error {
	known := classKeys(found.classes)
	byTable := training != nil && found.sources[Train] == training.path
	for _, role := range []Split{Validation, Test} {
		if found.sources[role] != "" || *r.paths()[role] != "" || byTable && (training.role == role || training.source.marks(role)) {
			continue
		}
		held, err := bestTable(tables, role)
		if held != nil && err != nil && held.named {
			return err
		}
		if held != nil && err == nil && slices.ContainsFunc(held.source.Classes(), func(class string) bool { return known[ClassKey(class)] }) {
			// A table whose own images are absent may name training images by chance.
			if shared, agree := agrees(held.labels, trainingLabels(training, byTable)); agree || 2*shared < len(held.labels) {
				found.sources[role], found.directory = held.path, cmp.Or(found.directory, held.directory)
			}
			continue
		}
		for _, f := range splitFolders(t.root.unwrapped().folders)[role] {
			g := guesser{tree: t}
			if folders, labelled := g.readHeldOut(f, reading{layout: byClass, classes: found.classes}); byTable && labelled && found.sources[role] == "" &&
				all(mapped(folders.classes, ClassKey), known.has) {
				found.sources[role], found.layout, found.exclude = folders.sources[Train], byClass, append(found.exclude, folders.exclude...)
			}
		}
	}
	return nil
}

func trainingLabels(training *candidate, used bool) map[string]string {
	if !used {
		return nil
	}
	return training.labels
}
