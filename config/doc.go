// Package config holds the schema of a Staghorn config file and reads it.
//
// Keys and Keras names match in any letter case. Every mistake is an [Error] that gives the
// file, the line and, for a misspelt name, the nearest valid one. A layer, optimizer, filter or
// callback is a [Spec], which the package that owns it decodes.
package config
