package config

import (
	"fmt"
	"strconv"
	"strings"
)

// Device says where a model runs: auto, cpu, gpu or gpu:N. Empty is auto.
type Device string

// The devices that have no number.
const (
	DeviceAuto Device = "auto"
	DeviceCPU  Device = "cpu"
	DeviceGPU  Device = "gpu"
)

// Parse returns the device without its number, and the N of gpu:N or else -1.
func (d Device) Parse() (kind Device, number int, err error) {
	name, digits, numbered := strings.Cut(strings.ToLower(string(d)), ":")
	parsed, err := strconv.ParseUint(digits, 10, 16)
	switch kind = Device(name); {
	case d == "":
		return DeviceAuto, -1, nil
	case !numbered && (kind == DeviceAuto || kind == DeviceCPU || kind == DeviceGPU):
		return kind, -1, nil
	case kind == DeviceGPU && err == nil:
		return kind, int(parsed), nil
	}
	return "", -1, fmt.Errorf("must be auto, cpu, gpu or gpu:N with N from 0, got %q", string(d))
}

// DecodeConfig reads each form that a config may use.
func (d *Device) DecodeConfig(decode func(any) error) error {
	if err := decode((*string)(d)); err != nil {
		return err
	}
	_, _, err := d.Parse()
	return err
}
