package layout

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/staghorn-ml/staghorn/internal/dataset/files"
)

type set map[string]bool

func setOf(names ...string) set {
	s := make(set, len(names))
	s.add(names...)
	return s
}

func words(list string) set { return setOf(strings.Fields(list)...) }

func (s set) add(names ...string) {
	for _, name := range names {
		s[name] = true
	}
}

func (s set) has(name string) bool { return s[name] }
func (s set) sorted() []string     { return slices.Sorted(maps.Keys(s)) }

// all reports whether every item passes a test.
func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

// filter returns the items that pass a test, in a new slice.
func filter[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Tidy returns a class's name in Unicode's composed form (NFC), without spaces around it.
func Tidy(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

// ClassKey is equal for names that may stand for one class: those that differ in Unicode form or width,
// in letter case, in spaces, control characters or a full stop around them, or as 1 and 1.0 do.
func ClassKey(name string) string {
	name = strings.TrimFunc(norm.NFKC.String(name), func(letter rune) bool { return unicode.IsSpace(letter) || unicode.IsControl(letter) })
	return withoutZeroFraction(strings.ToLower(strings.TrimSuffix(name, ".")))
}

func classKeys(names []string) set { return setOf(mapped(names, ClassKey)...) }

// folded is equal for paths that differ in Unicode form or letter case.
func folded(path string) string { return strings.ToLower(norm.NFC.String(path)) }

// withoutZeroFraction undoes what pandas does to whole numbers in a column with gaps.
func withoutZeroFraction(cell string) string {
	whole, fraction, _ := strings.Cut(cell, ".")
	if fraction != "" && strings.Trim(fraction, "0") == "" && isNumber(strings.TrimPrefix(whole, "-")) {
		return whole
	}
	return cell
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// stemOf returns a file's name without its folder and extension.
func stemOf(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func withoutImageExtension(path string) string {
	if files.HasImageExtension(path) {
		return strings.TrimSuffix(path, filepath.Ext(path))
	}
	return path
}

var wordPattern = regexp.MustCompile(`\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{Lu}+`)

// wordsIn returns the words of a name in lower case, without its numbers: TrainSet_2 has train and set.
func wordsIn(name string) []string { return mapped(wordPattern.FindAllString(name, -1), folded) }

// madeOf reports whether a name has words, and only those of the vocabularies.
func madeOf(name string, vocabularies ...set) bool {
	found := wordsIn(name)
	return len(found) > 0 && all(found, func(word string) bool {
		return slices.ContainsFunc(vocabularies, func(vocabulary set) bool { return vocabulary[word] })
	})
}

func mentions(name string, vocabulary set) bool {
	return slices.ContainsFunc(wordsIn(name), vocabulary.has)
}

// What people call the folders of a data set, and those around it.
var (
	dataWords = words("data dataset datasets database db")
	// containerWords say nothing of what the images show.
	containerWords = words("data dataset datasets database db set sets image images img imgs jpeg jpg png jpegimages files folder dir all the my")
	// shardWords name the parts that a set was cut into, with a number or a letter.
	shardWords = words("part parts batch shard chunk fold folder archive vol volume zip")
	// subjectWords name who or what was photographed, with a number.
	subjectWords = words("patient pat pt p subject subj sub s participant person user case id donor animal slide specimen session study " +
		"site cam camera video vid clip seq sequence scan volunteer signer speaker")
	// originalWords and renditionWords name versions of the same images.
	originalWords  = words("color colour rgb original originals orig raw")
	renditionWords = words("grayscale greyscale gray grey segmented augmented aug resized processed preprocessed cropped thumbnails thumbs cleaned balanced")
	maskWords      = words("mask masks gt truth groundtruth seg segmentation segmentations annotation annotations label labels trimaps")
	maskQualifiers = words("ground lung lesion infection binary class object")

	// outputWords name what a program wrote, and projectWords the other parts of a code project.
	outputWords = words("result results output outputs runs pred preds predict prediction predictions inference checkpoints visualization " +
		"visualizations visualisations misclassified upload uploads unlabeled unlabelled tmp submission submissions")
	projectWords = words("doc docs documentation asset assets readme git github templates src plots resources res frontend backend webapp scripts reports")
	// sideWords name such parts too, but each may also be a class.
	sideWords = words("screenshot screenshots screen shots figure figures fig figs chart charts graph graphs diagram diagrams plot sample samples " +
		"example examples model models media app icon icons logo logos paper preview single run log logs out temp generated static template " +
		"notebook notebooks public web website code ui meta report demo")
	// figureWords are in the names of a project's figures, and of their folders.
	figureWords = words("confusion accuracy loss roc history architecture distribution gradcam xai shap")

	// cameraWords begin file names that tell no class.
	cameraWords = words("img image images im dsc dscn dscf dcim pxl pic pict picture photo frame screenshot screen shot scan file sample " +
		"whats app capture untitled download isic gopr dji mvimg snapshot tile patch crop copy left right")
)

var splitWords = map[string]Split{
	"train": Train, "training": Train, "treino": Train, "treinamento": Train, "entrenamiento": Train, "latih": Train, "训练集": Train,
	"val": Validation, "valid": Validation, "validation": Validation, "validate": Validation, "validating": Validation, "dev": Validation,
	"validacion": Validation, "validación": Validation, "validacao": Validation, "validação": Validation, "validasi": Validation, "验证集": Validation,
	"test": Test, "testing": Test, "eval": Test, "evaluation": Test, "holdout": Test, "teste": Test, "prueba": Test, "uji": Test, "测试集": Test,
}

var (
	splitFillers = words("seg split final new v labels label labeled labelled list public private")
	joinedFiller = regexp.MustCompile(`(data|set|dataset|images|imgs|img|dir|list)$`)
)

// splitIn returns the one split that a name mentions, and its other words that mean something.
func splitIn(name string) (split Split, rest string, found bool) {
	for _, word := range wordsIn(name) {
		named, isSplit := splitWords[joinedFiller.ReplaceAllString(word, "")]
		switch {
		case isSplit && found && named != split:
			return 0, "", false
		case isSplit:
			split, found = named, true
		case !containerWords[word] && !splitFillers[word]:
			rest += word
		}
	}
	return split, rest, found
}

// splitNamed returns the split that a name or a cell stands for, as Training or seg_test do.
func splitNamed(name string) (Split, bool) {
	split, rest, found := splitIn(name)
	return split, found && rest == ""
}

// cutSplit divides a name such as train_cats or cats-test into its split and the rest.
func cutSplit(name string) (split Split, rest string, found bool) {
	const separators = "_-. "
	if at := strings.IndexAny(name, separators); at > 0 {
		if split, found = splitWords[folded(name[:at])]; found {
			return split, name[at+1:], true
		}
		at = strings.LastIndexAny(name, separators)
		split, found = splitWords[folded(name[at+1:])]
		return split, name[:at], found
	}
	return 0, "", false
}

func isSplitName(name string) bool {
	_, isSplit := splitNamed(name)
	return isSplit
}

// splitOfFolder returns the split that the nearest such folder of a path below root stands for.
func splitOfFolder(root, folder string) (Split, bool) {
	inside, err := filepath.Rel(root, folder)
	if err != nil {
		return 0, false
	}
	for _, name := range slices.Backward(strings.Split(inside, "/")) {
		if split, isSplit := splitNamed(name); isSplit {
			return split, true
		}
	}
	return 0, false
}

func hasDigit(name string) bool { return strings.ContainsAny(name, "0123456789") }

// isContainer reports whether a folder's name only says that it holds images, or a part of them.
func isContainer(name string) bool {
	if found := wordsIn(name); len(found) > 1 && len(found[len(found)-1]) == 1 { // part_a
		name = strings.Join(found[:len(found)-1], " ")
	}
	return madeOf(name, containerWords, shardWords) || hasDigit(name) && mentions(name, words("part batch shard chunk fold"))
}

// isSubject reports whether a name is like patient_07.
func isSubject(name string) bool {
	found := wordsIn(name)
	return hasDigit(name) && madeOf(name, subjectWords) || len(found) == 2 && len(found[0]) > 3 && subjectWords[found[0]] && len(found[1]) == 1
}

var numberedName = regexp.MustCompile(`^(\p{L}[\p{L}\p{M} _-]*?)[ ._(-]*\d[\d ._()-]*(_(jpe?g|png)\.rf\.\w+)?$`)

// classInName returns the words before the number in a name such as cat.12.jpg, or "".
func classInName(path string) string {
	if match := numberedName.FindStringSubmatch(withoutImageExtension(filepath.Base(path))); match != nil {
		return match[1]
	}
	return ""
}
