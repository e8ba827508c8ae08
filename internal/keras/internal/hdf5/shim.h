// The parts of libhdf5 that are macros or take callbacks, which Go cannot call. Each function
// returns a negative number on failure.
#include <hdf5.h>

enum { shim_failed = -1, shim_leaves_file = -2, shim_too_large = -3 };

void shim_prepare(void);
hid_t shim_open(const char *path);
hid_t shim_create(const char *path);

// Paths come back one after another, each ended by a zero byte, in a buffer that the caller frees.
int shim_list(hid_t file, size_t limit, char **paths, size_t *size);

// The values of a text attribute: padded texts, or references to texts in the file's heap. The caller frees data.
enum { shim_heap_reference = 16 };
struct shim_cells {
  char *data;
  size_t count, width;
  int in_heap;
};
int shim_read_cells(hid_t file, const char *object, const char *name, size_t limit, struct shim_cells *cells);

struct shim_array {
  hsize_t sizes[H5S_MAX_RANK], stored_bytes;
  int is_int8;
};
// shim_shape returns the rank.
int shim_shape(hid_t file, const char *path, struct shim_array *array);
int shim_read_floats(hid_t file, const char *path, float *values, size_t count);

int shim_add_group(hid_t file, const char *path);
// A negative count writes one text as a scalar.
int shim_write_texts(hid_t file, const char *object, const char *name, char **texts, int count);
int shim_write_floats(hid_t file, const char *path, int rank, const hsize_t *sizes, const float *values);
