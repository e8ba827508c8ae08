package dataset

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const cleanTable = "filepath,label\nimg/00.bmp,café\nimg/01.bmp,=1+1\nimg/02.bmp,café\n"

func tableVariants() map[string]string {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTable) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t"))
	return map[string]string{
		"clean":           cleanTable,
		"byte-order mark": "\ufeff" + cleanTable,
		"CRLF":            replace("\n", "\r\n"),
		"CR":              replace("\n", "\r"),
		"semicolons":      replace(",", ";"),
		"UTF-16 and tabs": utf16,
		"letter case":     replace("filepath,label", "File Path,LABEL", "img", "IMG", ".bmp", ".BMP"),
		"empty rows":      "\n,\n" + replace("\n", "\n\n , \n"),
		"title rows":      "sep=;\nThe \"best\" photos, 2024\n" + replace(",", ";"),
		"backslashes":     replace("img/", `.\img\`),
		"spaces, quotes":  replace(",café", ` , "café"`),
		"pandas' index":   replace("filepath", ",filepath", "img/", "7,img/"),
		"no extension":    replace(".bmp", "", "filepath", "id"),
		"our own":         replace("=1+1", "'=1+1"),
		"header again":    replace("img/02", "filepath,label\nimg/02"),
	}
}

func TestATableAsPeopleSaveItGivesTheSameListing(t *testing.T) {
	root := tree{}.with(3, "img").write(t)
	for name, text := range tableVariants() {
		tree{"labels.csv": []byte(text)}.writeTo(t, root)
		equal(t, name, listed(t, root, "train: labels.csv"), []string{"img/00.bmp café train", "img/01.bmp =1+1 train", "img/02.bmp café train"})
	}
}

func TestAnAmbiguousTableNamesTheCause(t *testing.T) {
	root := tree{}.with(3, "img").write(t)
	for text, want := range map[string]string{
		"x,y\n":                                  `needs a header row such as "filepath,label", got "x,y"`,
		"filepath,label\n":                       "no rows",
		cleanTable + ",a\n":                      "line 5: a row needs a path",
		cleanTable + "img/03.bmp,caf\xe9\n":      "line 5: \"img/03.bmp,caf\\xe9",
		cleanTable + "img/03.bmp,red, ripe\n":    "line 5: has 3 cells",
		cleanTable + "img/02.bmp,CAFÉ\n":         `"CAFÉ" and "café"`,
		cleanTable + "img/02.bmp,café.\n":        `"café" and "café."`,
		"filepath,label\nC:\\x.jpg,a\n":          "data.directory",
		"filepath,label,split\nimg/00.bmp,a,2\n": `line 2: a split is train, validation or test, got "2"`,
	} {
		tree{"labels.csv": []byte(text)}.writeTo(t, root)
		_, err := List(t.Context(), load(t, root, "train: labels.csv").Data)
		mentions(t, err, want)
	}
}

func TestTableColumns(t *testing.T) {
	root := tree{"labels.csv": []byte("photo,dx,Split\n00.bmp,a,Train\n01.bmp,A,train\n02.bmp,a,val\n03.bmp,A,test\ngone.bmp,A,test\n")}.with(4, "img").write(t)
	const data = "train: labels.csv, x_col: photo, y_col: DX, directory: img, classes: [a, A]"
	want := []string{"img/00.bmp a train", "img/01.bmp A train", "img/02.bmp a validation", "img/03.bmp A test"}
	equal(t, "one table", listed(t, root, data), want)
	equal(t, "given twice", listed(t, root, data+", test: labels.csv"), want)
	equal(t, "missing", open(t, load(t, root, data), Options{}).Skipped, []Skipped{{root + "/img/gone.bmp", "no such file or directory"}})
}
