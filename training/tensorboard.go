package training

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/staghorn-ml/staghorn/internal/maskedcrc"
	"github.com/staghorn-ml/staghorn/internal/runfolder"
	summarypb "github.com/wamuir/graft/tensorflow/core/framework/summary_go_proto"
	eventpb "github.com/wamuir/graft/tensorflow/core/util/event_go_proto"
	histogrampb "github.com/wamuir/graft/tensorflow/tsl/protobuf/for_core_protos_go_proto"
	"google.golang.org/protobuf/proto"
)

// tensorBoard writes each epoch's figures as Keras does: epoch_loss and the others, in a train and a
// validation folder, with histograms of the trained weights.
type tensorBoard struct {
	LogDir        string `yaml:"log_dir"`
	HistogramFreq int    `yaml:"histogram_freq" min:"0"`
	UpdateFreq    string `yaml:"update_freq" choices:"epoch"`

	WriteGraph  bool `yaml:"write_graph,omitempty"`  // accepted; none is written
	WriteImages bool `yaml:"write_images,omitempty"` // accepted; none are written
}

const histogramBuckets = 30

func (s *tensorBoard) callback(*job) (Callback, error) {
	var lengths struct{ Train, Validation int64 } // of the event files, as of the checkpoint
	eventFile := func(f *Fit, split string) string {
		return filepath.Join(f.folder.Dir, s.LogDir, split, fmt.Sprintf("events.out.tfevents.%04d", f.at.Stage))
	}
	epochEnd := onLeader(func(f *Fit) error {
		var train, validation []*summarypb.Summary_Value
		logs := f.Logs()
		for _, name := range slices.Sorted(maps.Keys(logs)) {
			bare, ofValidation := strings.CutPrefix(name, "val_")
			scalar := &summarypb.Summary_Value{Tag: "epoch_" + bare, Value: &summarypb.Summary_Value_SimpleValue{SimpleValue: float32(logs[name])}}
			if ofValidation {
				validation = append(validation, scalar)
			} else {
				train = append(train, scalar)
			}
		}
		if step := f.Epoch() - 1; s.HistogramFreq > 0 && step%s.HistogramFreq == 0 {
			if err := f.storeWeights(); err != nil {
				return err
			}
			for _, node := range f.Model.Nodes {
				for _, weight := range node.TrainedWeights() {
					train = append(train, &summarypb.Summary_Value{Tag: node.Name + "/" + weight.Name,
						Value: &summarypb.Summary_Value_Histo{Histo: histogram(weight.Values)}})
				}
			}
		}
		return errors.Join(appendEvent(eventFile(f, "train"), &lengths.Train, f.Epoch()-1, train),
			appendEvent(eventFile(f, "validation"), &lengths.Validation, f.Epoch()-1, validation))
	})
	if s.LogDir == runfolder.TensorBoardFolder {
		return Callback{EpochEnd: epochEnd, State: &lengths}, nil
	}
	return Callback{EpochEnd: epochEnd, State: &lengths}, checkInsideRun("log_dir", s.LogDir)
}

func histogram(values []float32) *histogrampb.HistogramProto {
	h := &histogrampb.HistogramProto{Min: float64(slices.Min(values)), Max: float64(slices.Max(values)),
		Num: float64(len(values)), Bucket: make([]float64, histogramBuckets)}
	width := (h.Max - h.Min) / histogramBuckets
	for bucket := range histogramBuckets {
		h.BucketLimit = append(h.BucketLimit, h.Min+width*float64(bucket+1))
	}
	for _, narrow := range values {
		value := float64(narrow)
		h.Sum, h.SumSquares = h.Sum+value, h.SumSquares+value*value
		h.Bucket[min(max(int((value-h.Min)/width), 0), histogramBuckets-1)]++
	}
	return h
}

// appendEvent writes an event at *length, which drops what an interrupted run wrote past its
// checkpoint, and moves *length on.
func appendEvent(path string, length *int64, step int, values []*summarypb.Summary_Value) error {
	if len(values) == 0 {
		return nil
	}
	now := float64(time.Now().UnixMilli()) / 1000
	events := []*eventpb.Event{{WallTime: now, Step: int64(step), What: &eventpb.Event_Summary{Summary: &summarypb.Summary{Value: values}}}}
	if *length == 0 {
		events = slices.Insert(events, 0, &eventpb.Event{WallTime: now, What: &eventpb.Event_FileVersion{FileVersion: "brain.Event:2"}})
	}
	var records []byte
	for _, event := range events {
		payload, err := proto.Marshal(event)
		if err != nil {
			return err
		}
		records = appendChecked(appendChecked(records, binary.LittleEndian.AppendUint64(nil, uint64(len(payload)))), payload)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(records, *length)
	*length += int64(len(records))
	return errors.Join(err, file.Truncate(*length), file.Close())
}

// appendChecked appends data and its checksum, as a TFRecord file holds them.
func appendChecked(records, data []byte) []byte {
	return binary.LittleEndian.AppendUint32(append(records, data...), maskedcrc.Sum(data))
}
