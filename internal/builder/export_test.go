package builder

// KerasServer lets tests serve Keras' files themselves.
var KerasServer = &kerasServer
