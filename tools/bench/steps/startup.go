package main

import _ "github.com/staghorn-ml/staghorn/internal/startup" // TensorFlow loads silently, with oneDNN on
