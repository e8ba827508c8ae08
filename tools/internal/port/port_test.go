package port

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/libraries"
	"github.com/staghorn-ml/staghorn/tools/internal/port/internal/python"
)

// around is a script with code in its third line, between the model and its training.
func around(code string) string {
	return "import keras, numpy as np, helper; from keras.layers import *; (x, y), _ = keras.datasets.mnist.load_data()\n" +
		"m = keras.Sequential([Flatten(input_shape=(28, 28)), Dense(10, activation='softmax')]); o = 'sgd'; c = []\n" +
		code + "\nm.compile(o, 'sparse_categorical_crossentropy')\nm.fit(x, y, callbacks=c)\n"
}

// projectWith is a folder with a module, and with more files as pairs of a name and a text.
func projectWith(files ...string) *libraries.Surroundings {
	folder := fstest.MapFS{"helper.py": {Data: []byte("class Scaler:\n  def __init__(self, n): self.n = n\n  def on(self, x): return x / self.n\n")}}
	for file := range slices.Chunk(files, 2) {
		folder[file[0]] = &fstest.MapFile{Data: []byte(file[1])}
	}
	return &libraries.Surroundings{Project: &python.Project{Folder: folder, Home: "."}, Dir: "testdata"}
}

// loader is a script that reads photos by hand, with a line before its inner loop (3), one in it (5) and one after both (8).
func loader(outer, inner, after string) string {
	return "import os, glob, random, cv2, keras, numpy as np, pandas as pd; from PIL import Image; from sklearn.model_selection import train_test_split; x = []; y = []; n = 0\n" +
		"for name in " + cmp.Or(outer, "os.listdir('photos')") + ":\n" +
		"  files = glob.glob(os.path.join('photos', name, '*'))\n" +
		"  for file in files:\n" +
		"    " + cmp.Or(inner, "pass") + "\n" +
		"    x.append(cv2.resize(cv2.imread(file), (8, 6))); y.append(name); n += 1\n" +
		"x = np.array(x) / 255; m = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(2, activation='softmax')])\n" +
		after + "\nm.compile('sgd', 'categorical_crossentropy')\nm.fit(x, y)\n"
}

// listed is a script that lists its photos first, and has a line (2) before it reads them.
func listed(code string) string {
	return "import glob, random, keras, numpy as np, pandas as pd; from PIL import Image; files = glob.glob('photos/*/*.jpg'); x = None\n" + code +
		"\nif x is None: x = np.stack([keras.utils.img_to_array(keras.utils.load_img(f, target_size=(8, 8))) for f in files])\n" +
		"m = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(2, activation='softmax')]); m.compile('sgd', 'categorical_crossentropy'); m.fit(x, labels)\n"
}

const (
	frame = "t = pd.DataFrame({'f': files, 'c': labels}); "
	flows = "; x = keras.preprocessing.image.ImageDataGenerator().flow_from_dataframe(t, x_col='f', y_col='c')"
	folds = "import sklearn.model_selection as s\nfor i, (a, b) in enumerate(s.KFold(4).split(x)):\n  "
)

// ported are scripts that port, each with a part of its config.
var ported = [][2]string{
	{around("!pip install keras\n%load_ext tensorboard\nx = helper.Scaler(255).on(x)"), "rescale: 1/255"},
	{around("x = x / 127.5 - 1"), "rescale: 1/127.5\n  mean: [1]"},
	{around("x = (x - np.mean(x)) / (x.std() + 1e-7)"), "featurewise_center: true\n  featurewise_std_normalization: true"},
	{around("x = np.array([(i - i.mean()) / i.std() for i in x])"), "samplewise_center: true\n  samplewise_std_normalization: true"},
	{around("x = x[np.random.permutation(len(x))]; x = x.reshape(np.concatenate((x.shape, 1), axis=None))"), "dataset: mnist\npre"},
	{around("i = Input((28, 28, 1)); a = Conv2D(1, 1)(i); m = keras.Model(i, Dense(10)(Flatten()(add([i, a]))))"), "Add: {inputs: [input_layer, branch_2]}"},
	{around("m.compile('adam', 'sparse_categorical_crossentropy'); m.fit(x, y, epochs=2)"), "- {epochs: 1, optimizer: SGD}"},
	{around("m.pop(); m.add(Dense(7))"), "Flatten\n    - Dense: {units: 7}\n"},
	{around("m = keras.Model(m.input, Dense(7)(m.layers[0].output))"), "Flatten\n    - Dense: {units: 7}\n"},
	{around("x = x.reshape(-1, 1, 28, 28); m = keras.Sequential([BatchNormalization(axis=1, input_shape=(1, 28, 28)), Flatten(), Dense(10)])"), "- BatchNormalization\n"},
	{around("m.compile(o, 'sparse_categorical_crossentropy')\nfor e in range(7): m.fit(x, y, epochs=e + 1, initial_epoch=e)\nexit()"), "fit:\n  epochs: 7\n"},
	{around(folds + "n = keras.models.clone_model(m); n.compile(o, 'sparse_categorical_crossentropy'); n.fit(x[a], y[a], validation_data=(x[b], y[b]))\nexit()"), "folds: 4"},

	{around("class A:\n  def __init__(self, n): self._n = n\n  @property\n  def n(self): return self._n\n  @n.setter\n  def n(self, v): self._n = 2 * v\n" +
		"class B(A):\n  @classmethod\n  def make(cls): return cls(1)\n  def __init__(self, n): super().__init__(n); self.n = self.n + 1\nx = x / getattr(B.make(), 'n')"), "rescale: 0.25"},
	{around("from dataclasses import dataclass\n@dataclass\nclass C:\n  a: int = 1\n  b: int = 5\nx = x / (C(3).a + C(3).b)"), "rescale: 0.125"},
	{around("def twice(f): return lambda v: f(f(v))\n@twice\ndef half(v): return v / 2\nx = half(x)"), "rescale: 0.25"},
	{around("class Net(keras.Model):\n  def __init__(self):\n    super().__init__(); self.drop = Dropout(0.3); self.out = Dense(10)\n" +
		"  def call(self, v, training=False): return keras.activations.softmax(self.out(self.drop(Flatten()(v), training=training)))\nm = Net()"),
		"Flatten\n    - Dropout: {rate: 0.3}\n    - Dense: {units: 10}\n    - Activation: {activation: softmax}"},
	{around("class Log(keras.callbacks.Callback):\n  def on_epoch_end(self, e, logs): print(logs); self.model.save('a.h5')\nc = [[Log()]]"), "callback is left out"},
	{around("from absl import flags\nflags.DEFINE_float('rate', 0.5, ''); o = keras.optimizers.SGD(flags.FLAGS.rate)"), "learning_rate: 0.5"},

	{around("import os\nif os.path.exists('w.h5'): m.load_weights('w.h5')"), "first run"},
	{around("try: m = keras.models.load_model('a.h5')\nexcept OSError: m.add(Dropout(0.1))"), "Dropout"},
	{around("import os\nif not os.path.isfile('a.h5'): x = x / 4\nif os.path.isfile('a.h5'): m = keras.models.load_model('a.h5')"), "rescale: 0.25"},
	{around("m.save('a.h5'); m = keras.models.load_model('a.h5')"), "Dense: {units: 10"},
	{around("m = keras.models.load_model('a.h5')"), "rescale: 1\nmodel:\n  from: a.h5\ncompile"},
	{around("b = keras.models.load_model('a.h5'); b.trainable = False; m = keras.Model(b.input, Dense(10)(b.get_layer('flat').output))"),
		"from: a.h5\n  cut_at: flat\n  trainable: false\n  layers:\n    - Dense"},
	{listed("b = keras.applications.MobileNetV2(include_top=False, weights=None, pooling='avg'); b.load_weights('w.h5')\n" +
		"m = keras.Sequential([b, keras.layers.Dense(2)]); m.compile('sgd', 'categorical_crossentropy')\n" +
		"m.fit(keras.utils.image_dataset_from_directory('photos')); exit()"), "MobileNetV2: {weights: w.h5"},

	{loader("", "", ""), "train: photos\npreprocess:\n  target_size: [6, 8]\n  interpolation: tf_bilinear\n  rescale: 1/255"},
	{loader("['dog', 'cat']", "", ""), "train: photos\n  classes: [cat, dog]"},
	{loader("['cat', 'dog']", "name = {'dog': 0}.get(name, 1)", ""), "classes: [dog, cat]"},
	{loader("", "if name not in ['dog', 'cat']: continue", ""), "classes: [dog, cat]"},
	{loader("", "if not file.lower().endswith(('.jpg', '.png')) or file.startswith('.'): continue", ""), "by their ending"},
	{loader("", "if n % 100 == 0: print(n)", "x, _, y, _ = train_test_split(x, y, test_size=0.1)"), "train: photos\n  test_split: 0.1"},
	{listed("random.shuffle(files); files = files[:int(0.8 * len(files))]"), "train: photos\n  test_split: 0.2"},
	{listed("x = np.zeros((len(files), 8, 8))\nfor i in range(len(files)): x[i] = np.array(Image.open(files[i]).convert('L').resize((8, 8), Image.BILINEAR))"),
		"train: photos\npreprocess:\n  target_size: [8, 8]\n  color_mode: grayscale\n  interpolation: bilinear"},
	{listed("import os; files = [os.path.join(d, f) for d, _, names in os.walk('all') for f in names]"), "train: all\n"},
	{listed("from pathlib import Path; files = [f for d in Path(__file__).parent.joinpath('all').iterdir() if d.is_dir() for f in d.glob('*.png')]"), "train: all\n"},
	{listed("import cv2; x = np.array(list(map(lambda f: cv2.equalizeHist(cv2.imread(f, 0)), files))); x = x.reshape(-1, 5, 5, 1)"), "[5, 5]\n  color_mode: grayscale\n  filters:\n    - equalize_histogram"},
	{listed(frame + "t = t.sample(frac=1)" + flows), "train: photos\n"},
	{listed("import tensorflow as tf\ndef read(f, c): return tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(f), 3), (9, 9)) / 255, c\n" +
		"x = tf.data.Dataset.from_tensor_slices((files, labels)).map(read).shuffle(9).batch(4)"), "train: photos\npreprocess:\n  target_size: [9, 9]"},
	{listed("import splitfolders; splitfolders.ratio('all', 'out', ratio=(0.7, 0.3)); x = keras.utils.image_dataset_from_directory('out/train')"), "train: all\n  test_split: 0.3"},
}

// refused are scripts that do not port, by the line that must be named.
var refused = map[int][]string{
	2: {
		listed("files = files[:100]"), listed("files = files[::2]"), listed("files = random.sample(files, 100)"), listed("files.pop()"),
		listed("files = list(filter(lambda f: 'mask' not in f, files))"),
		listed("files = [f for f in files if 'mask' not in f]"), listed("files = glob.glob('photos/*/a*.jpg')"),
		listed("files = [files[i] for i in range(100)]"), listed("files = [f for i, f in enumerate(files) if i < 9]"),
		listed(frame + "t = t[t['c'] != 'a']" + flows), listed(frame + "t.dropna(inplace=True)" + flows), listed(frame + "t = t.head(9)" + flows),
		listed("x = np.array([np.resize(Image.open(f), (8, 8, 3)) for f in files])"), loader("os.listdir('photos')[:3]", "", ""),
	},
	3: {
		around("x = np.log(x)"), around("x = x - x.min()"), around("x = x - x.mean(axis=0)"), around("x = mystery(x)"), around("y = y == 5"),
		around("x[0] = 0"), around("x = x[y < 2]"), around("m.load_weights('w.h5')"), around("m.layers[mystery()].set_weights(w)"), around("mystery(m)"),
		around("m.add(LSTM(3))"), around("m.add(Dropout(mystery()))"), around("if mystery(): m.add(Dropout(0.5))"), around("if mystery(): x /= 255"),
		around("for _ in mystery(): m.add(Dropout(0.5))"), around("o = keras.optimizers.Ftrl()"), around("c.append(keras.callbacks.LambdaCallback())"),
		around("x = ) 1"), around("m = keras.models.load_model('a.h5'); m.layers[0].trainable = False"),
	},
	4: {around("try:\n  m.load_weights('w.h5')\nexcept OSError: raise"), loader("['a', 'b']", "name = 0", "")},
	5: {
		loader("", "if n >= 100: break", ""), loader("", "if len(x) > 100: continue", ""), loader("", "if random.random() < 0.5: continue", ""),
		loader("", "if name in ['junk']: continue", ""), loader("['a', 'b']", "if os.path.getsize(file) < 99: continue", ""),
		around("class Stop(keras.callbacks.Callback):\n  def on_epoch_end(self, e, logs): self.model.stop_training = True\nc = [Stop()]"),
		around(folds + "m.compile(o, 'sparse_categorical_crossentropy'); m.fit(x[a], y[a])"),
	},
	6: {loader("", "x.append(cv2.resize(cv2.imread(file), (8, 6)))", "")},
	7: {strings.Replace(loader("", "", ""), "n += 1\n", "n += 1\n    if n == 50: break\n", 1)},
	8: {loader("", "", "x = x[:500]"), loader("", "", "x = x.reshape(-1, 8, 6, 3)")},
}

func TestScriptsAreFollowed(t *testing.T) {
	for _, c := range ported {
		result, err := script(t.Context(), "a.py", []byte(c[0]), projectWith(), Options{})
		if err != nil || len(result.Problems) > 0 || !strings.Contains(string(result.Config), c[1]) {
			t.Errorf("%s\nwant %q, got %v, %s", c[0], c[1], err, cmp.Or(result, &Result{}).Config)
		}
	}
}

func TestWhatIsNotPortedIsNamedAndRefused(t *testing.T) {
	for line, scripts := range refused {
		for _, code := range scripts {
			result, err := script(t.Context(), "a.py", []byte(code), projectWith(), Options{})
			testkit.Must(t, err)
			if _, err := config.Parse(result.Config); err == nil || !strings.Contains(string(result.Config), fmt.Sprintf("TO DO (line %d)", line)) {
				t.Errorf("%s\ngot %v from\n%s", code, err, result.Config)
			}
		}
	}
}

func TestTrainingIsFoundWhereverItStarts(t *testing.T) {
	const options = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--train', action='store_true'); p.add_argument('-n', '--divisor', type=int, default='2')\n"
	defines := "def train(divisor=4):\n" + indented(around("x = x / divisor"))
	for _, c := range []struct {
		code, want       string
		files, arguments []string
	}{
		{code: defines, want: "rescale: 0.25"},
		{code: "class Trainer:\n  def prepare(self): self.divisor = 5\n  def train(self):\n" + indented(around("x = x / self.divisor")), want: "rescale: 0.2"},
		{code: defines, files: []string{"app.py", "from a import train\ntrain(8)"}, want: "rescale: 0.125"},
		{code: defines + options + "args = p.parse_args()\nif args.train: train(args.divisor)", want: "rescale: 0.5"},
		{code: defines + options + "train(vars(p.parse_args())['divisor'])", arguments: []string{"--train", "-n", "10"}, want: "rescale: 0.1"},
		{code: defines + options + "train(p.parse_args().divisor)", arguments: []string{"--divisor=8"}, want: "rescale: 0.125"},
		{code: defines + options + "train(p.parse_args().divisor)", arguments: []string{"--epochs"}, want: `takes no argument "--epochs"`},
		{code: defines + "import sys; train(int(sys.argv[1]))", arguments: []string{"5"}, want: "rescale: 0.2"},
		{code: defines + "train()", arguments: []string{"5"}, want: "reads no command-line arguments"},
		{code: defines + "import json\nwith open('c.json') as f: train(**json.load(f))", files: []string{"c.json", `{"divisor": 10}`}, want: "rescale: 0.1"},
		{code: defines + "import sys; sys.path.insert(0, 'lib'); from base import M; train(M)", files: []string{"lib/base.py", "M = 5"}, want: "rescale: 0.2"},
		{code: defines + "import lib.sizes; train(lib.sizes.N)", files: []string{"lib/sizes.py", "from .base import M\nN = 2 * M", "lib/base.py", "M = 5"}, want: "rescale: 0.1"},
	} {
		result, err := script(t.Context(), "a.py", []byte(c.code), projectWith(append(c.files, "a.py", c.code)...), Options{Arguments: c.arguments})
		if got := fmt.Sprintf("%v %s", err, cmp.Or(result, &Result{}).Config); !strings.Contains(got, c.want) || strings.Contains(got, "TO DO") {
			t.Errorf("%s\nwant %q, got %s", c.code, c.want, got)
		}
	}
}

func indented(code string) string { return "    " + strings.ReplaceAll(code, "\n", "\n    ") + "\n" }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	code := around("if True:\n    x = x / \\\n        255")
	notebook, err := json.Marshal(map[string]any{"cells": []any{map[string]any{"cell_type": "code", "source": strings.SplitAfter("%%time\n"+code, "\n")}}})
	testkit.Must(t, err)
	wide := []byte{0xff, 0xfe}
	for _, letter := range []byte(code) {
		wide = append(wide, letter, 0)
	}
	for name, text := range map[string]string{
		"bom.py": "\ufeff" + code, "crlf.py": strings.ReplaceAll(code, "\n", "\r\n"), "cr.py": strings.ReplaceAll(code, "\n", "\r"), "utf16.py": string(wide),
		"pasted.py": strings.ReplaceAll(code, " ", "\u00a0"),
		"tabs.py":   strings.ReplaceAll(code, "    ", "\t"), "latin1.py": "# caf\xe9\nprint('caf\xe9')\n" + code, "bom.ipynb": "\ufeff" + string(notebook),
		"python2.py": "print 'a %d' % 1,\nprint >>f, `1`, 10L\ntry: pass\nexcept IOError, e: pass\n" + code,
		"colab.py":   "!pip install keras\nfiles = !ls\nif True:\n  %tensorflow_version 2.x\nget_ipython().system('ls')\n" + code,
	} {
		result, err := script(t.Context(), name, []byte(text), projectWith(), Options{})
		if err != nil || len(result.Problems) > 0 || !strings.Contains(string(result.Config), "rescale: 1/255") {
			t.Errorf("%s: got %v, %s", name, err, cmp.Or(result, &Result{}).Config)
		}
	}
}
