package layout

import (
	"bytes"
	"image"
	"image/png"
	"testing"
)

func TestSplitFolders(t *testing.T) {
	check(t, map[string]example{
		"usual":              gives(with("{Training,valid,Testing}/{ant,bee}/#.jpg"), "ant bee 12/12/12"),
		"doubled":            gives(with("{seg_train/seg_train,seg_test/seg_test}/{ant,bee}/#.jpg", "seg_pred/seg_pred/#.jpg"), "ant bee 12/0/12"),
		"prefixed":           gives(with("x/asl_{train,test}/{ant,bee}/#.jpg"), "ant bee 12/0/12"),
		"joined words":       gives(with("{trainset,TestImages}/{ant,bee}/#.jpg"), "ant bee 12/0/12"),
		"evaluation":         gives(with("{training,validation,evaluation}/{ant,bee}/#.jpg"), "ant bee 12/12/12"),
		"unlabelled test":    gives(with("train/{ant,bee}/#.jpg", "test/#.jpg"), "ant bee 12/0/0"),
		"test for Keras":     gives(with("train/{ant,bee}/#.jpg", "test/unknown/#.jpg"), "ant bee 12/0/0"),
		"test of one class":  gives(with("train/{ant,bee}/#.jpg", "test/ant/#.jpg"), "ant bee 12/0/6"),
		"no train folder":    gives(with("{data,test}/{ant,bee}/#.jpg"), "ant bee 12/0/12"),
		"test among others":  gives(with("{ant,bee}/#.jpg", "test/{ant,bee}/0.jpg"), "ant bee 12/0/2"),
		"flat among others":  gives(with("{ant,bee,test}/#.jpg"), "ant bee 12/0/0"),
		"inside classes":     gives(with("{ant,bee}/{train,test}/#.jpg"), "ant bee 12/0/12"),
		"beside all":         gives(with("{all_data,train,val}/{ant,bee}/#.jpg"), "ant bee 12/12/0"),
		"augmented":          gives(with("{train,test}/{ant,bee}/#.jpg", "train_aug/{ant,bee}/#_#.jpg"), "ant bee 12/0/12"),
		"the vehicle":        gives(with("{car,train,test_tube}/#.jpg"), "car test_tube train 18/0/0"),
		"valid and invalid":  gives(with("{valid,invalid}/#.jpg"), "invalid valid 12/0/0"),
		"test and control":   gives(with("{test,control}/#.jpg"), "!is named like a split"),
		"never classes":      gives(with("{train,test}/#.jpg"), "!no class folders"),
		"none for training":  gives(with("{val,test}/{ant,bee}/#.jpg"), "!none for training"),
		"two for training":   gives(with("{train1,train2,test}/{ant,bee}/#.jpg"), "!--set data.train=set/train2 --set data.test=set/test"),
		"other test classes": gives(with("train/{ant,bee}/#.jpg", "test/{ants,bees}/#.jpg"), "!has other classes"),
		"splits in names":    gives(with("{train_ant,train_bee,bee-test}/#.jpg"), "ant bee 12/0/6"),
		"split parts":        gives(with("part{1,2}/{train,test}/{ant,bee}/#.jpg"), "!--set data.layout=any/split/class"),
		"joined parts":       gives(with("part{1,2}/{train,test}/{ant,bee}/#.jpg"), "ant bee 24/0/24", "layout=any/split/class"),
		"folds": gives(disk{"fold1/train/ant/a.jpg": "a", "fold1/train/bee/b.jpg": "b", "fold1/val/ant/c.jpg": "c",
			"fold2/train/ant/c.jpg": "c", "fold2/train/bee/b.jpg": "b", "fold2/val/ant/a.jpg": "a"}, "!meant:\n  --set data.train=set/fold1"),
		"splits as classes": gives(with("part{1,2}/{train,test}/#.jpg"), "!named like splits"),
		"a stated test":     gives(with("a/{train,test}/{ant,bee}/#.jpg", "b/b/{ant,bee}/0.jpg"), "ant bee 12/0/2", "train=set/a", "test=set/b"),
	})
}

func TestNestedFolders(t *testing.T) {
	var gray bytes.Buffer
	must(t, png.Encode(&gray, image.NewGray(image.Rect(0, 0, 2, 2))))
	pngMasks := with("{ant,bee}/Imgs/#.jpg")
	for path := range with("{ant,bee}/Imgs/#.png") {
		pngMasks[path] = gray.String()
	}
	check(t, map[string]example{
		"wrappers":           gives(with("a/b/{ant,bee}/#.jpg", "__MACOSX/a/#.jpg"), "ant bee 12/0/0"),
		"subjects":           gives(with("patient_#/{ant,bee}/0.jpg"), "ant bee 12/0/0"),
		"serial numbers":     gives(with("1025#/{0,1}/a.jpg"), "0 1 12/0/0"),
		"one class each":     gives(with("p{1,2}/ant/#.jpg", "p{3,4}/bee/#.jpg"), "ant bee 24/0/0"),
		"subjects in splits": gives(with("train/p{1,2}/{ant,bee}/#.jpg", "test/p3/{ant,bee}/#.jpg"), "ant bee 24/0/12"),
		"parts":              gives(with("part{1,2}/{ant,bee}/#.jpg"), "ant bee 24/0/0"),
		"groups in classes":  gives(with("{ant,bee}/patient{1,2}/#.jpg"), "ant bee 24/0/0"),
		"a subfolder":        gives(with("{ant,bee,bee/old}/#.jpg"), "ant bee 18/0/0"),
		"either level":       gives(with("{apple,pear}/{fresh,rotten}/#.jpg"), "!--set data.layout=group/class"),
		"both levels":        gives(with("{a,b}/{x,y}/#.jpg"), "a_x a_y b_x b_y 24/0/0", "layout=class/class"),
		"digits or people":   gives(with("#/{left,right}/0.jpg"), "!either may hold the classes"),
		"kinds of classes":   gives(with("fruit/{apple,pear}/#.jpg", "nuts/{almond,pecan}/#.jpg"), "!--set data.layout=any/class"),
		"stated classes":     gives(with("{apple,pear}/{fresh,rotten}/#.jpg"), "apple pear 24/0/0", "classes=[apple, pear]"),
		"renditions":         gives(with("{color,grayscale,segmented}/{ant,bee}/#.jpg"), "ant bee 12/0/0"),
		"an augmented copy":  gives(with("{Soil,CyAUG}-Dataset/{ant,bee}/#.jpg", "CyAUG-Dataset/ant/x.jpg"), "ant bee 12/0/0"),
		"raw and cooked":     gives(with("raw/{beef,pork}/#.jpg", "cooked/#.jpg"), "cooked raw 18/0/0"),
		"excluded first":     gives(with("{one,two}/{ant,bee}/#.jpg"), "ant bee 12/0/0", "exclude=two"),
		"two sets":           gives(with("data1/{ant,bee}/#.jpg", "data2/{cow,doe}/#.jpg"), "!several data sets"),
		"anomalies":          gives(with("{nut,pill}/{train/good,test/good,test/crack}/#.png"), "!several data sets"),
		"mask folders":       gives(with("{ant,bee}/{images,masks}/#.png"), "ant bee 12/0/0"),
		"mask suffixes":      gives(with("{ant,bee}/x (#){,_mask,_mask_1}.png"), "ant bee 12/0/0"),
		"masks as PNG":       gives(pngMasks, "ant bee 12/0/0"),
		"masks beside all":   gives(with("{images,masks}/{ant,bee}/#.png"), "ant bee 12/0/0"),
		"face masks":         gives(with("{mask,no_mask}/#.png"), "mask no_mask 12/0/0"),
		"segmentation":       gives(with("{images,masks}/#.png"), "!set for segmentation"),
		"detection":          gives(with("images/{train,val}/{cat,dog}_#.jpg", "labels/{train,val}/{cat,dog}_#.txt"), "!object detection"),
	})
}

func TestProjectsAndFileNames(t *testing.T) {
	check(t, map[string]example{
		"a project":        gives(with("main.py", "logo.png", "{docs,results,screenshots}/#.png", "dataset/{ant,bee}/#.jpg"), "ant bee 12/0/0"),
		"classes on top":   gives(with("main.py", "{assets,images}/0.png", "{ant,bee}/#.jpg"), "ant bee 12/0/0"),
		"inside static":    gives(with("app.py", "docs/0.png", "static/dataset/{ant,bee}/#.jpg"), "ant bee 12/0/0"),
		"an app's icons":   gives(with("app/src/main/res/{drawable,mipmap}/#.png"), "!among a project's pictures"),
		"heat maps":        gives(with("XAI_GradCam/{ant,bee}/#.jpg"), "!among a project's pictures"),
		"named figures":    gives(with("{ant,bee}/#.jpg", "first_try/{loss,confusion_matrix}.png"), "ant bee 12/0/0"),
		"a fruit":          gives(with("{apple,fig,pear}/#.jpg"), "apple fig pear 18/0/0"),
		"a rarer fruit":    gives(with("{apple,pear}/#_#.jpg", "fig/#.jpg"), "!may be a class or not"),
		"generated":        gives(with("{real,generated}/#.jpg"), "generated real 12/0/0"),
		"kinds of picture": gives(with("{photos,screenshots,charts}/#.png"), "charts photos screenshots 18/0/0"),
		"a class or not":   gives(with("main.py", "{ant,bee,samples}/#.jpg"), "!may be a class or not"),
		"only figures":     gives(with("main.py", "{docs,results}/#.png"), "!named like a project's pictures"),
		"code in a folder": gives(with("src/main.py", "{demo,figures}/#.png"), "!named like a project's pictures"),
		"parts alone":      gives(with("images_{1,2}/#.jpg"), "!no class folders"),
		"file names":       gives(with("train/{cat,dog}.#.jpg", "test1/#.jpg"), "cat dog 12/0/0"),
		"names in both":    gives(with("{train,test}/{great_dane,pug}_#.jpg"), "great_dane pug 12/0/12"),
		"cameras":          gives(with("{IMG,DSC}_#.jpg"), "!no class folders"),
		"short names":      gives(with("{a,b}#.jpg"), "!--set data.layout=filename"),
		"parquet":          gives(with("data/train.parquet"), "!train.parquet is in a format that is not read"),
	})
}

func TestArchivesAndNames(t *testing.T) {
	photos := with("photos/{ant,bee}/#.jpg")
	gbk, cp850 := disk{"a.zip": with("{\xc3\xa8,\xb9\xb7}/#.jpg").zipped()}, disk{"a.zip": with("{\x8epfel,N\x81sse}/#.jpg").zipped()}
	check(t, map[string]example{
		"tar":           gives(disk{"a.tgz": photos.tarred()}, "ant bee 12/0/0", "train=set/a.tgz"),
		"in a project":  gives(with("main.py", "plot.png").and("data.tar.gz", photos.tarred()), "ant bee 12/0/0"),
		"zipped splits": gives(disk{"train.zip": photos.zipped(), "test.zip": photos.zipped()}, "ant bee 12/0/12"),
		"zipped class":  gives(disk{"ant.zip": with("#.jpg").zipped(), "bee.zip": with("bee/#.jpg").zipped()}, "ant bee 12/0/0"),
		"with a table":  gives(disk{"train.zip": with("train/#.jpg").zipped(), "labels.csv": rows("id,label", "#,@")}, "ant bee cow 6/0/0"),
		"cut short":     gives(disk{"a.tgz": photos.tarred()[:150]}, "!unexpected EOF", "train=set/a.tgz"),
		"GBK":           gives(gbk, "!--set data.encoding=gbk  (狗, 猫)", "train=set/a.zip"),
		"GBK, stated":   gives(gbk, "狗 猫 12/0/0", "train=set/a.zip", "encoding=gbk"),
		"CP850":         gives(cp850, "!--set data.encoding=cp850  (Nüsse, Äpfel)", "train=set/a.zip"),
	})
}

func TestSubjectsAreGroups(t *testing.T) {
	with("patient_{1,2}/{ant,bee}/0.jpg").write(t)
	l, err := read(t, ForTraining)
	must(t, err)
	mention(t, mapped(l.Sources[0].Rows, func(row Row) string { return row.Group }), "[patient_1/ patient_1/ patient_2/ patient_2/]")
}

func TestSubjectsThatAreNamedAreGrouped(t *testing.T) {
	visits := with("{a,b}#.jpg").and("x.csv", rows("file,patient_id,label", "a#.jpg,p#,ant")+rows("", "b#.jpg,p#,bee"))
	for name, e := range map[string]struct {
		files                   disk
		settings                []string
		group, summary, warning string
	}{
		"a column":   {files: visits, group: "p0", summary: `groups: the column "patient_id"`},
		"turned off": {files: visits, settings: []string{"group_by=none"}},
		"folders":    {files: with("{ant,bee}/patient_#/0.jpg"), group: "patient_0", summary: "groups: the folders in each class"},
		"too few":    {files: with("{ant,bee}/patient_{1,2}/#.jpg"), warning: "the class ant has only 2; --set data.group_by=subfolder"},
		"shared":     {files: with("{train,test}/{ant,bee}/patient_#/0.jpg"), warning: "the given splits share some"},
	} {
		t.Run(name, func(t *testing.T) {
			e.files.write(t)
			l, err := read(t, ForTraining, e.settings...)
			must(t, err)
			again, err := Read(t.Context(), l.Data, ForTraining)
			must(t, err)
			if got, reread := l.Sources[0].Rows[0].Group, again.Sources[0].Rows[0].Group; got != e.group || reread != got || e.warning == "" && l.Warnings != nil {
				t.Errorf("got the groups %q and %q, want %q; %s", got, reread, e.group, l.Warnings)
			}
			mention(t, l.Summary, e.summary)
			mention(t, l.Warnings, e.warning)
		})
	}
}

func TestTheSummaryNamesWhatWasLeftOut(t *testing.T) {
	with("{ant,bee}/{images,masks}/#.png").write(t)
	l, err := read(t, ForTraining)
	must(t, err)
	mention(t, l.Summary, "Labels: the class folders of set", "12 images in set/ant/masks, set/bee/masks")

	with("train/{#,extra}.jpg", "test/t#.jpg").and("labels.csv", rows("id,breed", "#,@")+"extra,\ngone,ant\n").and("train/more.jpg", "").write(t)
	l, err = read(t, ForTraining)
	must(t, err)
	mention(t, l.Summary, `the column "breed" of set/labels.csv`, "6 images in set/test", "1 image without a row", "1 row without a label", "1 row whose file is missing")
}

func TestAModelIsScoredOnTheTestImages(t *testing.T) {
	for want, files := range map[string]disk{
		"ant bee 0/0/2":      with("train/{ant,bee}/#.jpg", "test/test/{ant,bee}/0.jpg"),
		"ant bee cow 0/0/18": with("{ant,bee,cow,test}/#.jpg", "docs/0.png"),
		"ant bee cow 0/0/3":  with("{ant,bee,cow}/#.jpg", "test/{ant,bee,cow}/0.jpg"),
		"ant 0/0/6":          with("ant/#.jpg"),
		"ant bee 0/0/12":     with("{val,test}/{ant,bee}/#.jpg"),
		"ant bee cow 0/0/6":  with("#.jpg").and("x.csv", rows("id,kind,site", "#,@,north")),
	} {
		files.write(t)
		l, err := read(t, ForModel, "classes=[ant, bee, cow]")
		must(t, err)
		mention(t, outline(l), want)
	}
}

func TestTheFirstReleaseWorkedNothingOut(t *testing.T) {
	with("{ant,bee}/{images,masks}/#.png").and("x.csv", "path,label,is_valid\nant/images/0.png,a,1\nant/images/1.png,a|b,0\n").write(t)
	for source, want := range map[string]string{"set": "ant bee 24/0/0", "set/x.csv": "a a|b 2/0/0"} {
		l, err := read(t, AsStated, "train="+source)
		must(t, err)
		mention(t, outline(l), want)
	}
}
