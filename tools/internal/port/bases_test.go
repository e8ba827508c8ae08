package port

import (
	"strings"
	"testing"

	"github.com/staghorn-ml/staghorn/config"
	"github.com/staghorn-ml/staghorn/internal/testkit"
	"github.com/staghorn-ml/staghorn/savedmodels"
)

// onBase is a script that trains a head on a base, with a line of code that may change x, the base's input, or the generator g.
func onBase(base, code string) string {
	return "import keras; from keras import applications as A; from keras.layers import *\n" +
		"b = A." + base + "; G = keras.preprocessing.image.ImageDataGenerator; g = G(); x = i = Input((224, 224, 3))\n" + code + "\n" +
		"m = keras.Model(i, Dense(2)(GlobalAveragePooling2D()(b(x))))\n" +
		"m.compile('sgd', 'categorical_crossentropy'); m.fit(g.flow_from_directory('photos', target_size=(224, 224)))\n"
}

func TestBasesArePortedOrRefused(t *testing.T) {
	upTo := func(position string) string {
		return "for layer in b.layers[:" + position + "]: layer.trainable = False"
	}
	inInference := func(script string) string { return strings.Replace(script, "b(x)", "b(x, training=False)", 1) }
	for _, c := range []struct{ script, want string }{
		{onBase("DenseNet121(False)", "x = A.densenet.preprocess_input(x)"), "preprocess_input: torch"},
		{onBase("ResNet101(False, None)", "x = A.resnet.preprocess_input(x)"), "preprocess_input: caffe"},
		{onBase("ResNet50V2(False)", "g = G(preprocessing_function=A.resnet_v2.preprocess_input)"), "preprocess_input: tf"},
		{onBase("InceptionV3(False)", "g = G(rescale=1/255)"), "preprocess_input: none"},
		{onBase("MobileNet(None, 0.5, 1, 0.1, False)", ""), "include_top: false, alpha: 0.5, depth_multiplier: 1, dropout: 0.1"},
		{onBase("InceptionV3(False)", upTo("249")), "train_from: conv2d_80"},
		{onBase("InceptionV3(False)", upTo("249")+"\nx = Conv2D(3, 1)(x)"), "TO DO (line 2)"},
		{onBase("MobileNetV3Small(include_top=False)", upTo("")), "trainable: false"},
		{onBase("MobileNetV3Small(include_top=False)", "b = keras.Model(b.input, b.get_layer('conv_1').output)"), "cut_at: conv_1"},
		{onBase("ConvNeXtTiny(include_top=False)", "b = keras.Model(b.input, b.layers[-4].output)"), "TO DO (line 2)"},
		{onBase("InceptionResNetV2(False)", upTo("-30")), "TO DO (line 2)"},
		{onBase("MobileNetV3Small(include_top=False)", upTo("220")), "TO DO (line 2)"},
		{onBase("MobileNetV3Small(None, 0.75, False, False)", "x = A.mobilenet_v3.preprocess_input(RandomContrast(0.1)(x))"), "alpha: 0.75, minimalistic: false"},
		{onBase("EfficientNetB0(False)", upTo("8")), "train_from: block1a_dwconv"},
		{onBase("EfficientNetB0(False, None)", upTo("8")), "train_from: block1a_bn"},
		{inInference(onBase("EfficientNetB0(False)", "b.trainable = False")), "drop_connect_rate: 0"},
		{onBase("EfficientNetB0(False)", "g = G(rescale=1/255)"), "scales them twice"},
		{onBase("ConvNeXtTiny(include_top=False)", "x = Rescaling(1/255)(x)"), "scales them twice"},
		{onBase("ConvNeXtTiny(include_top=False)", "g = G(preprocessing_function=A.convnext.preprocess_input)"), "ConvNeXtTiny: {weights: imagenet"},
		{onBase("EfficientNetV2B0(False, include_preprocessing=False)", "g = G(rescale=1/255)"), "preprocess_input: none"},
	} {
		result, err := script(t.Context(), "a.py", []byte(c.script), projectWith(), Options{})
		testkit.Must(t, err)
		refused := strings.Contains(c.want, "TO DO") || strings.Contains(c.want, "twice")
		if !strings.Contains(string(result.Config), c.want) || refused != (len(result.Problems) > 0) {
			t.Errorf("%s\nwant %q, got\n%s", c.script, c.want, result.Config)
		} else if !refused {
			cfg, err := config.Parse(result.Config)
			testkit.Must(t, err)
			_, err = savedmodels.Build(t.Context(), cfg)
			testkit.Must(t, err)
		}
	}
}
