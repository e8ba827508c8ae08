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

// reversed returns a table that counts its rows in one column, and names the images from 5 to 0 in the next.
func reversed(header string) string { return header + "\n0,5,a\n1,4,a\n2,3,a\n3,2,b\n4,1,b\n5,0,b\n" }

func TestColumnsOfPaths(t *testing.T) {
	check(t, map[string]example{
		"two of numbers":   inTable(reversed("id,frame,label"), "!--set data.x_col=frame"),
		"a size":           inTable(reversed("id,file_size,label"), "!--set data.x_col=id"),
		"no usual header":  inTable(reversed("No.,Sample,label"), "!--set data.x_col=Sample"),
		"two that agree":   inTable(rows("id,name,label", "#,#,@"), three),
		"side by side":     inTable("file,label,file,label\n0.jpg,a,2.jpg,a\n1.jpg,b,3.jpg,b\n", `!the header "file" twice`),
		"images and masks": gives(with("{a,b}#.jpg").and("x.csv", rows("mask_path,scan,label", "b#.jpg,a#.jpg,@")), three),
		"no image found":   inTable(rows("image,choice", "/upload/1/#.jpg,@"), "!set/labels.csv: none of its files exists"),
		"stray quotes":     inTable("file,label,note\n0.jpg,a,\"x\n1.jpg,b,\n2.jpg,b,5\"\n3.jpg,b,\n", "!line 2: a quote is left open"),
	})
	for _, text := range []string{reversed("id,photo,label"), reversed("id,file_no,label"), reversed(",name,label"), "id,Bild,label\n0,5.jpg,a\n5,0.jpg,b\n"} {
		with("#.jpg").and("labels.csv", text).write(t)
		l, err := read(t, ForTraining)
		must(t, err)
		mention(t, l.Sources[0].Rows[0].Path, "5.jpg")
	}
}

func TestRivalsForTheLabels(t *testing.T) {
	crossed := func(header string) string { return header + "\n0,a,x\n1,a,y\n2,b,x\n3,b,y\n" }
	const second = "id,label,label 2\n0,a,\n1,b,a\n2,b,\n"
	check(t, map[string]example{
		"one to one":       inTable(rows("id,camera,land_use", "#,cam_@,@"), "!--set data.y_col=land_use"),
		"a trait":          inTable(crossed("id,species,condition"), "!--set data.y_col=condition"),
		"true traits":      inTable(crossed("id,true_gender,true_emotion"), "!--set data.y_col=true_gender"),
		"two usual":        inTable(crossed("id,category,disease"), "!--set data.y_col=disease"),
		"a plain header":   inTable(crossed("id,label,category"), "a b 4/0/0"),
		"a second label":   inTable(second, `!data.y_col="label,label 2"`),
		"both labels":      inTable(second, "a b b+a 3/0/0", "y_col=label,label 2"),
		"a correction":     inTable("id,label,corrected_label\n0,a,a\n1,b,a\n2,b,b\n", "!--set data.y_col=corrected_label"),
		"a prediction":     inTable("id,label,predicted_label\n0,a,a\n1,b,a\n2,b,b\n", "a b 3/0/0"),
		"a one-hot block":  inTable("id,category,a,b,c\n0,x,1,0,0\n1,y,0,1,0\n2,x,0,0,1\n", "!--set data.y_col=a,b,c"),
		"a mark beside it": inTable(rows("id,a,b,c,verified", "#,%,1"), `!but for the column "verified"`),
		"uncertain":        inTable("id,a,b\n0,1,-1\n1,-1,1\n2,0,0\n", "!line 2: the column b has -1"),
		"a row of units":   inTable(rows("id,a,b,c\n,-,-,-", "#,%"), `!line 2: the column a must hold 0 or 1, got "-"`),
		"placeholders":     inTable(cells("ant", "bee", "-", "TBD"), "ant bee 2/0/0"),
		"signs":            inTable(cells("+", "-", "times"), "+ - times 3/0/0"),
	})
	with("#.jpg").and("labels.csv", crossed("id,label,site")).write(t)
	l, err := read(t, ForTraining)
	must(t, err)
	mention(t, l.Summary, "data.y_col could also be site")
}

func TestColumnsOfSplits(t *testing.T) {
	under := func(header string, cells ...string) string {
		text := "id,label," + header + "\n"
		for i, cell := range cells {
			text += fmt.Sprintf("%d,%c,%s\n", i, 'a'+i%2, cell)
		}
		return text
	}
	check(t, map[string]example{
		"a typo":            inTable(under("stage", "train", "train", "test", "tset"), `!line 5: a split is train, validation or test, got "tset"`),
		"by its header":     inTable(under("subset", "train", "train", "unused"), "!--set data.split_col=subset"),
		"stated":            inTable(under("subset", "train", "train", "unused", "test"), "a b 2/0/1", "split_col=subset"),
		"stated, no test":   inTable(under("subset", "train", "train", "unused"), "a b 2/0/0", "split_col=subset"),
		"codes":             inTable(under("partition", "0", "1", "2"), "!--set data.split_col=none"),
		"any is_ header":    inTable(under("is_training_img", "1", "1", "0"), "a b 2/0/1"),
		"an odd switch":     inTable(under("is_valid", "0", "0", "maybe"), "!line 4: is_valid is true or false"),
		"two switches":      inTable(under("is_train,is_valid,is_test", "1,0,0", "1,0,0", "0,1,0", "0,0,1"), "a b 2/1/1"),
		"a bare header":     inTable(under("test", "0", "0", "1"), "!--set data.split_col=test"),
		"two that differ":   inTable(under("one,two", "train,train", "train,test", "test,train"), "!--set data.split_col=two"),
		"vehicles as kinds": inTable("id,kind\n0,train\n1,train\n2,car\n", "car train 3/0/0"),
	})
}

func TestATableThatLacksALabelOfTheModel(t *testing.T) {
	with("#.jpg").and("labels.csv", "id,a,b\n0,1,1\n1,0,1\n").write(t)
	_, err := read(t, ForModel, "classes=[a, b, c]", "class_mode=multi_label")
	mention(t, err, "no column for the label c", "--set data.y_col=a,b")
	_, err = read(t, ForModel, "classes=[a, b, c]", "class_mode=multi_label", "y_col=a,b")
	must(t, err)
}

func TestSeveralLabels(t *testing.T) {
	check(t, map[string]example{
		"commas":            inTable(cells("a", "b", "a, b"), "a a+b b 3/0/0"),
		"pipes":             inTable(cells("a", "a|Pepper,_bell"), "a a+Pepper,_bell 2/0/0"),
		"semicolons":        inTable(cells("a", "a;b", "b;c"), "a a+b b+c 3/0/0"),
		"no part alone":     inTable(cells("Pepper,_bell", "Pepper,_hot", "Tomato"), "Pepper,_bell Pepper,_hot Tomato 3/0/0"),
		"one part alone":    inTable(cells("Pepper,_bell", "Pepper", "Tomato"), "!--set data.label_separator=comma"),
		"parts recur":       inTable(cells("a|b", "b|c", "a|c"), "!--set data.label_separator=pipe"),
		"spaces":            inTable(cells("scab", "rust", "scab rust"), "!--set data.label_separator=space"),
		"spaces, stated":    inTable(cells("scab", "scab rust"), "scab scab+rust 2/0/0", "label_separator=space"),
		"names in words":    inTable(cells("sea lion", "tumor", "no tumor"), "no tumor sea lion tumor 3/0/0"),
		"stated classes":    inTable(cells("bear", "polar bear"), "bear polar bear 2/0/0", "classes=[bear, polar bear]"),
		"stated task":       inTable(cells("a|b", "c|d"), "a+b c+d 2/0/0", "class_mode=multi_label"),
		"Python and JSON":   inTable(cells("['a', 'b']", `["x, y"]`, "[]", "a"), " a a+b x, y 4/0/0"),
		"sets and tuples":   inTable(cells("{'a', 'b'}", "('a',)", "('b', 'c')", "set()", "{c,d}"), " a a+b b+c c+d 5/0/0"),
		"parentheses":       inTable(cells("(none)", "(a) x (b)"), "(a) x (b) (none) 2/0/0"),
		"line breaks":       inTable(cells("a", "a\nb"), "a a+b 2/0/0"),
		"any sign":          inTable(cells("a", "b", "a/b"), "!--set data.label_separator=/"),
		"a sign, stated":    inTable(cells("a", "b", "a + b"), "a a+b b 3/0/0", "label_separator=+"),
		"any short word":    inTable(cells("a", "b", "a AND b"), `!data.label_separator=" AND "`),
		"a word, stated":    inTable(cells("a", "b", "a AND b"), "a a+b b 3/0/0", `label_separator=" AND "`),
		"a slash in a name": inTable(cells("shirt", "shirt/top"), "shirt shirt/top 2/0/0"),
		"pairs of tags":     inTable("id,tags\n0,a x\n1,a y\n2,b x\n3,b y\n4,c x\n5,c y\n", "!--set data.label_separator=space"),
		"lists of one":      inTable(cells("['a']", "['b']"), "a b 2/0/0"),
		"vectors":           inTable(cells("[1, 0, 0]", "[0, 1, 1]"), "0 1+2 2/0/0"),
		"several ones":      inTable("id,a,b\n0,1,0\n1,1,1\n2,0,0\n3,,\n4,1,NaN\n", " a a+b 3/0/0"),
		"ticks":             inTable("id,a,b\n0,x,\n1,x,x\n2,,\n", "a a+b 2/0/0"),
		"a row for each":    inTable("id,label\n0,a\n0,b\n1,b\n", "a+b b 2/0/0", "class_mode=multi_label"),
		"with metadata":     inTable("id,a,b,sex\n0,1,0,f\n1,1,1,f\n2,0,1,m\n", "!--set data.y_col=a,b"),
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
		"parts":       gives(workbook(t, map[string]string{"Batch 1": "id,label\n0,a\n1,b", "Batch 2": "id,label\n2,a"}, asItIs), "a b 3/0/0"),
		"versions":    gives(workbook(t, map[string]string{"v1": labels, "v2": labels}, asItIs), "!several sheets"),
		"two sheets":  gives(workbook(t, map[string]string{"x": labels, "y": labels}, asItIs), "!several sheets"),
		"merged cells": gives(workbook(t, map[string]string{"x": "id,label\n0,a\n1\n2,b"}, func(book *excelize.File) {
			must(t, book.MergeCell("x", "B2", "B3"))
		}), "a b 3/0/0"),
	})
}
