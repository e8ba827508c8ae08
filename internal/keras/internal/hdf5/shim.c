#include "shim.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Declares an identifier that is released when it goes out of scope.
#define OWNED [[gnu::cleanup(release)]] hid_t

static void release(hid_t *id) {
  if (*id >= 0) H5Idec_ref(*id);
}

// Converts a stored variable-length text to opaque bytes by leaving it as it is: a reference into the heap.
static herr_t keep_reference(hid_t from, hid_t to, H5T_cdata_t *state, size_t count, size_t stride, size_t background_stride,
                             void *buffer, void *background, hid_t transfer) {
  return 0;
}

void shim_prepare(void) {
  static int registered;
  if (!registered++) {
    OWNED text = H5Tvlen_create(H5T_NATIVE_CHAR);
    OWNED opaque = H5Tcreate(H5T_OPAQUE, shim_heap_reference);
    H5Tregister(H5T_PERS_SOFT, "keep_reference", text, opaque, keep_reference);
  }
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);  // a file must not make the library load a filter plug-in
}

static hid_t file_access(void) {
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
  H5Pset_file_locking(access, 0, 1);  // locks fail on many network file systems
#endif
  return access;
}

// Without times, the same model gives the same bytes.
static hid_t timeless(hid_t class) {
  hid_t creation = H5Pcreate(class);
  H5Pset_obj_track_times(creation, 0);
  return creation;
}

hid_t shim_open(const char *path) {
  OWNED access = file_access();
  return H5Fopen(path, H5F_ACC_RDONLY, access);
}

hid_t shim_create(const char *path) {
  OWNED access = file_access();
  OWNED creation = timeless(H5P_FILE_CREATE);
  // The 1.8 format checksums its structure, and has no 64 KB limit on an attribute.
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);
  return H5Fcreate(path, H5F_ACC_TRUNC, creation, access);
}

struct listing {
  FILE *out;
  size_t room;
  int status;
};

static herr_t note_link(hid_t group, const char *path, const H5L_info_t *link, void *data) {
  struct listing *listing = data;
  size_t size = strlen(path) + 1;
  if (size > 2048 || size > listing->room) return listing->status = shim_too_large;
  listing->room -= fwrite(path, 1, size, listing->out);
  return listing->status = link->type == H5L_TYPE_HARD ? 0 : shim_leaves_file;
}

int shim_list(hid_t file, size_t limit, char **paths, size_t *size) {
  struct listing listing = {open_memstream(paths, size), limit, 0};
  if (listing.out == nullptr) return shim_failed;
  if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, note_link, &listing) < 0 && listing.status == 0) listing.status = shim_failed;
  return fclose(listing.out) == 0 ? listing.status : shim_failed;
}

int shim_read_cells(hid_t file, const char *object, const char *name, size_t limit, struct shim_cells *cells) {
  htri_t exists = H5Aexists_by_name(file, object, name, H5P_DEFAULT);
  if (exists <= 0) return exists == 0 ? 0 : shim_failed;
  OWNED attribute = H5Aopen_by_name(file, object, name, H5P_DEFAULT, H5P_DEFAULT);
  OWNED space = H5Aget_space(attribute);
  OWNED type = H5Aget_type(attribute);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  if (count == 0) return 0;  // NumPy gives an empty list the type float64
  if (count < 0 || H5Tget_class(type) != H5T_STRING) return shim_failed;
  cells->in_heap = H5Tis_variable_str(type) > 0;
  cells->width = cells->in_heap ? shim_heap_reference : H5Tget_size(type);
  if (cells->width == 0 || (size_t)count > limit / cells->width) return shim_too_large;
  OWNED wanted = cells->in_heap ? H5Tcreate(H5T_OPAQUE, shim_heap_reference) : H5Tcopy(type);
  cells->count = count;
  cells->data = calloc(count, cells->width);
  return cells->data == nullptr || H5Aread(attribute, wanted, cells->data) < 0 ? shim_failed : 0;
}

static bool is_bfloat16(hid_t type) { return H5Tget_class(type) == H5T_OPAQUE && H5Tget_size(type) == 2; }

int shim_shape(hid_t file, const char *path, struct shim_array *array) {
  OWNED dataset = H5Dopen2(file, path, H5P_DEFAULT);
  OWNED creation = H5Dget_create_plist(dataset);
  if (creation < 0) return shim_failed;
  // This comes first: asking for a virtual dataset's size can open its sources.
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0) return shim_leaves_file;
  OWNED type = H5Dget_type(dataset);
  OWNED space = H5Dget_space(dataset);
  H5T_class_t class = H5Tget_class(type);
  size_t bits = 8 * H5Tget_size(type);
  bool is_number = (class == H5T_FLOAT || class == H5T_INTEGER) && bits <= 64 && H5Tget_offset(type) == 0 && H5Tget_precision(type) == bits;
  if (!is_number && !is_bfloat16(type)) return shim_failed;
  array->is_int8 = class == H5T_INTEGER && bits == 8 && H5Tget_sign(type) == H5T_SGN_2;
  array->stored_bytes = H5Dget_storage_size(dataset);
  return H5Sget_simple_extent_dims(space, array->sizes, nullptr) < 0 ? shim_failed : H5Sget_simple_extent_ndims(space);
}

int shim_read_floats(hid_t file, const char *path, float *values, size_t count) {
  OWNED dataset = H5Dopen2(file, path, H5P_DEFAULT);
  OWNED type = H5Dget_type(dataset);
  if (!is_bfloat16(type)) return H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  if (H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) return shim_failed;
  // Each is the upper half of a float. They are widened in place, so from the last.
  for (const unsigned char *bytes = (unsigned char *)values; count-- > 0;) {
    uint32_t bits = (uint32_t)bytes[2 * count + 1] << 24 | (uint32_t)bytes[2 * count] << 16;
    memcpy(values + count, &bits, sizeof bits);
  }
  return 0;
}

int shim_add_group(hid_t file, const char *path) {
  OWNED creation = timeless(H5P_GROUP_CREATE);
  OWNED group = H5Gcreate2(file, path, H5P_DEFAULT, creation, H5P_DEFAULT);
  return group < 0 ? shim_failed : 0;
}

int shim_write_texts(hid_t file, const char *object, const char *name, char **texts, int count) {
  hsize_t length = count;
  OWNED space = count < 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &length, nullptr);
  OWNED type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  OWNED owner = H5Oopen(file, object, H5P_DEFAULT);
  OWNED attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  if (attribute < 0) return shim_failed;
  return count == 0 ? 0 : H5Awrite(attribute, type, texts);
}

int shim_write_floats(hid_t file, const char *path, int rank, const hsize_t *sizes, const float *values) {
  OWNED space = H5Screate_simple(rank, sizes, nullptr);
  OWNED creation = timeless(H5P_DATASET_CREATE);
  hid_t dataset = H5Dcreate2(file, path, H5T_IEEE_F32LE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  herr_t written = H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  return H5Dclose(dataset) < 0 ? shim_failed : written;  // small writes reach the disk only on closing
}
