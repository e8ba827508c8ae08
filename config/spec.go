package config

import "github.com/staghorn-ml/staghorn/internal/schema"

// Spec names a layer, optimizer, loss, filter or callback: Name is its name in Keras, and Args its
// arguments. In YAML it is written as `Flatten`, `Dense: {units: 3}`, `Dense: 3` (the first argument),
// or in Keras' own form `{class_name: Dense, config: {units: 3}}`.
type Spec = schema.Spec

// Args maps the Keras names of a Spec's arguments to their values.
type Args = schema.Args

// Named returns a Spec; args may be nil.
func Named(name string, args Args) Spec { return Spec{Name: name, Args: args} }

// Error is a mistake in a config. Key is a dotted path such as "fit.epochs", or a Spec's name, and Err
// says what is wrong. File and Line are set where they are known.
type Error = schema.Error
