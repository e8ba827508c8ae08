// TensorFlow's settings, for what the user has not set.
static const struct setting {
  const char *name, *value;
} defaults[] = {
#ifdef __x86_64__  // on Arm, TensorFlow knows for which processors its oneDNN is the faster
    {"TF_ENABLE_ONEDNN_OPTS", "1"},
#endif
    {"TF_CPP_MIN_LOG_LEVEL", "3"},
    {0},
};
