package layout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

const three = "ant bee cow 6/0/0"

func TestTablesInAFolder(t *testing.T) {
	kaggle, labels := with("{train,test}/#.jpg"), rows("id,breed", "#,@")
	inFolders := with("ant/{0,3}.jpg", "bee/{1,4}.jpg", "cow/{2,5}.jpg")
	each := func(name, text string) disk {
		return with("{train,valid,test}/#.jpg").and("train/"+name, text).and("valid/"+name, text).and("test/"+name, text)
	}
	check(t, map[string]example{
		"Kaggle":                  gives(kaggle.and("labels.csv", labels).and("sample_submission.csv", rows("id,breed", "#,cow")), three),
		"test without labels":     gives(kaggle.and("train.csv", labels).and("test.csv", rows("id", "#")), three),
		"test with a filler":      gives(kaggle.and("train.csv", labels).and("test.csv", rows("id,breed", "#,-1")), three),
		"test with labels":        gives(kaggle.and("train.csv", labels).and("test.csv", labels), "ant bee cow 6/0/6"),
		"test in folders":         gives(with("train/#.jpg", "test/{ant,bee}/x.jpg").and("train.csv", labels), "ant bee cow 6/0/2"),
		"test in a table":         gives(with("train/{ant,bee,cow}/x.jpg", "test/#.jpg").and("Test.csv", rows("Path,ClassId", "test/#.jpg,@")), "ant bee cow 3/0/6"),
		"one for all splits":      gives(with("train/{0,1,2,3}.jpg", "test/{4,5}.jpg").and("labels.csv", labels), "ant bee cow 4/0/2"),
		"Hugging Face":            gives(each("metadata.csv", rows("file_name,label", "#.jpg,@")), "ant bee cow 6/6/6"),
		"JSON Lines":              gives(each("metadata.jsonl", rows("", `{"file_name": "#.jpg", "label": "@"}`)), "ant bee cow 6/6/6"),
		"Roboflow":                gives(each("_classes.csv", rows("filename, ant, bee, cow", "#.jpg, %")), "ant bee cow 6/6/6"),
		"many folders":            gives(with("HAM_part_1/{0,1,2}.jpg", "HAM_part_2/x/{3,4,5}.jpg").and("meta.csv", rows("lesion_id,image_id,dx,age", "L#,#,@,4#")), three),
		"folders by date":         gives(with("2019/{0,1,2}.jpg", "2020/{3,4,5}.jpg").and("meta.csv", rows("id,label", "#,@")), three),
		"in another folder":       gives(with("images/000#.png").and("annotations/labels.csv", labels), three),
		"a class map":             gives(with("img/#.jpg").and("train.csv", labels).and("classes.csv", "id,name\n0,a\n1,b\n2,c\n").and("map.json", `{"0": "a"}`), three),
		"a history":               gives(inFolders.and("log2.csv", rows("epoch,stage", "#,a")), three),
		"two forms":               gives(with("img/#.jpg").and("a.csv", labels).and("b.csv", rows("id,ant,bee,cow", "#,%")), three),
		"two that differ":         gives(with("img/#.jpg").and("a.csv", labels).and("b.csv", strings.Replace(labels, "0,ant", "0,bee", 1)), "!--set data.train=set/b.csv"),
		"like the folders":        gives(inFolders.and("labels.csv", labels), three),
		"unlike the folders":      gives(inFolders.and("labels.csv", "id,label\n0,x\n1,x\n2,x\n3,y\n4,y\n5,y\n"), "!--set data.layout=class"),
		"swapped":                 gives(inFolders.and("labels.csv", "id,label\n0,bee\n1,ant\n2,cow\n3,bee\n4,ant\n5,cow\n"), "!differ from the folders"),
		"other facts":             gives(inFolders.and("credits.csv", "file,place\n0,x\n1,x\n2,x\n3,y\n4,y\n5,y\n"), three),
		"annotations":             gives(inFolders.and("annotations.csv", "file,ripe,size\n0,x,s\n1,x,l\n2,x,s\n3,y,l\n4,y,s\n5,y,l\n"), "!differ from the folders"),
		"before file names":       gives(with("{ant,bee}#.jpg").and("x.csv", rows("file,label", "ant#.jpg,A")+rows("", "bee#.jpg,B")), "A B 12/0/0"),
		"lists of splits":         gives(inFolders.and("train.txt", "ant/0\nbee/1\ncow/2\nant/3\n").and("test.txt", "bee/4\ncow/5\n"), "ant bee cow 4/0/2"),
		"one name twice":          gives(with("{a,b}/#.jpg").and("labels.csv", labels), "!several images have that name", "train=set/labels.csv"),
		"a cell names the folder": gives(with("{Male6,Female6}/{a,b}.jpg").and("meta.csv", "image,sex,target\na,male,0\nb,male,0\na,female,1\nb,female,1\n"), "Female6 Male6 4/0/0"),
		"stated keys":             gives(kaggle.and("x.csv", rows("id,a,b", "#,@,x")), three, "train=set/x.csv", "y_col=a", "directory=set/train"),
		"with masks":              gives(with("{images,masks}/#.png").and("labels.csv", labels), three),
		"another machine's":       gives(with("img/#.jpg").and("labels.csv", rows("path,label", `C:\me\img\#.jpg,@`)), three),
	})
}

func TestIDsThatStartAgainNeverNameAnotherSplit(t *testing.T) {
	with("train/{0,1,2,3,4}.jpg", "test/#.jpg").and("labels.csv", rows("id,label", "#,@")).write(t)
	l, err := read(t, ForTraining)
	must(t, err)
	if rows := l.Sources[0].Rows; len(rows) != 5 || !all(rows, func(row Row) bool { return strings.Contains(row.Path, "set/train/") }) {
		t.Errorf("got %v", rows)
	}
}

func inTable(text, want string, settings ...string) example {
	return gives(with("#.jpg").and("labels.csv", text), want, settings...)
}

// cells returns a table with these labels for the images 0 to 5.
func cells(labels ...string) string {
	text := "id,label\n"
	for i, label := range labels {
		text += fmt.Sprintf("%d,\"%s\"\n", i, strings.ReplaceAll(label, `"`, `""`))
	}
	return text
}

func TestColumns(t *testing.T) {
	isValid := "path,label,is_valid\n0.jpg,a,False\n1.jpg,b,False\n2.jpg,a,True\n"
	check(t, map[string]example{
		"is_valid":          inTable(isValid, "a b 2/1/0"),
		"a drawn split":     inTable(isValid, "a b 3/0/0", "validation_split=0.2"),
		"any split column":  inTable("id,label,Usage\n0,a,Training\n1,b,Training\n2,a,test\n", "a b 2/0/1"),
		"pandas":            inTable(",image,label\n5,0.jpg,0.0\n4,1.jpg,1.0\n3,2.jpg,\n2,3.jpg,NaN\n", "0 1 2/0/0"),
		"Windows-1252":      inTable("filename;label\n0.jpg;caf\xe9\n1.jpg;th\xe9\n", "café thé 2/0/0"),
		"GBK":               inTable("filename,label\n0.jpg,\xb0\xd7\xc3\xa8\n1.jpg,\xb9\xb7\n", "!data.encoding"),
		"no header":         inTable(rows("", "#.jpg @"), three),
		"other headers":     inTable(rows("Bild;Art", "#.jpg;@"), three),
		"a row number":      inTable(rows("id,photo,label", "5,#.jpg,@"), three),
		"two candidates":    inTable("id,sex,age\n0,f,old\n1,f,young\n2,m,old\n3,m,old\n", "!--set data.y_col=age"),
		"a name and number": inTable("id,class_id,label_name\n0,0,a\n1,1,b\n2,0,a\n3,1,b\n", "a b 4/0/0"),
		"one column of 0/1": inTable("id,has_cactus\n0,0\n1,1\n2,1\n", "0 1 3/0/0"),
		"measurements":      inTable(rows("id,x,y", "#,0.#1,1.#1"), "!no class folders"),
		"a report":          inTable(rows("id,blur,light,verdict", "#,0.#1,1.#1,@"), "!--set data.y_col=verdict"),
		"totals":            inTable("id,a,b\n0,1.0E+00,0\n1,0,1\n2,0,1\nTotal,1,2\n", "a b 3/0/0"),
		"a row of zeros":    inTable("id,a,b\n0,1,0\n1,0,1\n2,0,0\n", "a b 2/0/0"),
		"Unlabeled":         inTable("id,Unlabeled,a,b\n0,0,1,0\n1,0,0,1\n2,1,0,0\n", "a b 2/0/0"),
		"a stray value":     inTable(strings.Replace(rows("id,a,b,c", "#,%"), "3,1", "3,2", 1), `!line 5: the column a must hold 0 or 1, got "2"`),
		"boxes":             inTable("filename,class,xmin\n0.jpg,a,1\n0.jpg,a,2\n1.jpg,b,1\n", "a b 2/0/0"),
		"mixed boxes":       inTable("filename,class,xmin\n0.jpg,a,1\n0.jpg,b,2\n1.jpg,b,1\n1.jpg,c,1\n", "!object detection"),
		"JSON pairs":        gives(with("#.jpg").and("labels.json", `{"0.jpg": "a", "1.jpg": "b"}`), "a b 2/0/0"),
	})
}

func TestSeveralLabels(t *testing.T) {
	check(t, map[string]example{
		"commas":          inTable(cells("a", "b", "a, b"), "a a+b b 3/0/0"),
		"pipes":           inTable(cells("a", "a|Pepper,_bell"), "a a+Pepper,_bell 2/0/0"),
		"semicolons":      inTable(cells("a", "a;b", "b;c"), "a a+b b+c 3/0/0"),
		"no part alone":   inTable(cells("Pepper,_bell", "Pepper,_hot", "Tomato"), "Pepper,_bell Pepper,_hot Tomato 3/0/0"),
		"one part alone":  inTable(cells("Pepper,_bell", "Pepper", "Tomato"), "!--set data.label_separator=comma"),
		"parts recur":     inTable(cells("a|b", "b|c", "a|c"), "!--set data.label_separator=pipe"),
		"spaces":          inTable(cells("scab", "rust", "scab rust"), "!--set data.label_separator=space"),
		"spaces, stated":  inTable(cells("scab", "scab rust"), "scab scab+rust 2/0/0", "label_separator=space"),
		"names in words":  inTable(cells("sea lion", "tumor", "no tumor"), "no tumor sea lion tumor 3/0/0"),
		"stated classes":  inTable(cells("bear", "polar bear"), "bear polar bear 2/0/0", "classes=[bear, polar bear]"),
		"stated task":     inTable(cells("a|b", "c|d"), "a+b c+d 2/0/0", "class_mode=multi_label"),
		"Python and JSON": inTable(cells("['a', 'b']", `["x, y"]`, "[]", "a"), " a a+b x, y 4/0/0"),
		"lists of one":    inTable(cells("['a']", "['b']"), "a b 2/0/0"),
		"vectors":         inTable(cells("[1, 0, 0]", "[0, 1, 1]"), "0 1+2 2/0/0"),
		"several ones":    inTable("id,a,b\n0,1,0\n1,1,1\n2,0,0\n3,,\n4,1,NaN\n", " a a+b 3/0/0"),
		"ticks":           inTable("id,a,b\n0,x,\n1,x,x\n2,,\n", "a a+b 2/0/0"),
		"a row for each":  inTable("id,label\n0,a\n0,b\n1,b\n", "a+b b 2/0/0", "class_mode=multi_label"),
		"with metadata":   inTable("id,a,b,sex\n0,1,0,f\n1,1,1,f\n2,0,1,m\n", "!--set data.y_col=a,b"),
	})
}

func workbook(t *testing.T, sheets map[string]string, edit func(*excelize.File)) disk {
	book := excelize.NewFile()
	for name, text := range sheets {
		_, err := book.NewSheet(name)
		must(t, err)
		for i, line := range strings.Split(text, "\n") {
			must(t, book.SetSheetRow(name, fmt.Sprint("A", i+1), new(strings.Split(line, ","))))
		}
	}
	edit(book)
	file, err := book.WriteToBuffer()
	must(t, err)
	return with("#.jpg").and("labels.xlsx", file.String())
}

func TestWorkbooks(t *testing.T) {
	labels, asItIs := rows("Our photos\n\nfilename,label", "#.jpg,@"), func(*excelize.File) {}
	check(t, map[string]example{
		"after notes": gives(workbook(t, map[string]string{"Sheet1": "notes", "x": labels}, asItIs), three),
		"splits":      gives(workbook(t, map[string]string{"train": "id,label\n0,a\n1,b", "test": "id,label\n2,a"}, asItIs), "a b 2/0/1"),
		"two sheets":  gives(workbook(t, map[string]string{"x": labels, "y": labels}, asItIs), "!several sheets"),
		"merged cells": gives(workbook(t, map[string]string{"x": "id,label\n0,a\n1\n2,b"}, func(book *excelize.File) {
			must(t, book.MergeCell("x", "B2", "B3"))
		}), "a b 3/0/0"),
	})
}
