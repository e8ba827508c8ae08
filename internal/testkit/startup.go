//go:build cgo

package testkit

import _ "github.com/staghorn-ml/staghorn/internal/startup" // tests run as the command does
