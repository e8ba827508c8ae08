#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Declares an identifier that is released when it goes out of scope.
#define OWNED __attribute__((cleanup(release))) hid_t

static void release(hid_t *id) {
  if (*id >= 0) H5Idec_ref(*id);
}

void shim_prepare(void) {
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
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

struct texts {
  FILE *out;
  size_t room;
  int status;
};

static int append(struct texts *texts, const char *text, size_t length) {
  if (length >= texts->room) return texts->status = shim_too_large;
  texts->room -= length + 1;
  fwrite(text, 1, length, texts->out);
  fputc(0, texts->out);
  return 0;
}

static herr_t note_link(hid_t group, const char *path, const H5L_info_t *link, void *data) {
  struct texts *texts = data;
  if (strlen(path) > 2048) return texts->status = shim_too_large;
  if (append(texts, path, strlen(path)) < 0) return texts->status;
  return texts->status = link->type == H5L_TYPE_HARD ? 0 : shim_leaves_file;
}

int shim_list(hid_t file, size_t limit, char **paths, size_t *size) {
  struct texts texts = {open_memstream(paths, size), limit, 0};
  if (texts.out == NULL) return shim_failed;
  if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, note_link, &texts) < 0 && texts.status == 0) texts.status = shim_failed;
  return fclose(texts.out) == 0 ? texts.status : shim_failed;
}

static int read_texts(hid_t attribute, struct texts *texts) {
  OWNED space = H5Aget_space(attribute);
  OWNED type = H5Aget_type(attribute);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  if (count == 0) return 0;  // NumPy gives an empty list the type float64
  if (count < 0 || H5Tget_class(type) != H5T_STRING) return shim_failed;
  int variable = H5Tis_variable_str(type) > 0;
  size_t width = variable ? sizeof(char *) : H5Tget_size(type);
  if (width == 0 || (size_t)count > texts->room / width) return shim_too_large;
  char *cells = calloc(count, width);
  if (cells == NULL || H5Aread(attribute, type, cells) < 0) {
    free(cells);
    return shim_failed;
  }
  for (hssize_t i = 0; i < count; i++) {
    char *text = variable ? ((char **)cells)[i] : cells + i * width;
    append(texts, text ? text : "", !text ? 0 : variable ? strlen(text) : strnlen(text, width));
    if (variable) H5free_memory(text);
  }
  free(cells);
  return texts->status;
}

int shim_read_texts(hid_t file, const char *object, const char *name, size_t limit, char **out, size_t *size) {
  htri_t exists = H5Aexists_by_name(file, object, name, H5P_DEFAULT);
  if (exists <= 0) return exists == 0 ? 0 : shim_failed;
  OWNED attribute = H5Aopen_by_name(file, object, name, H5P_DEFAULT, H5P_DEFAULT);
  struct texts texts = {attribute < 0 ? NULL : open_memstream(out, size), limit, 0};
  if (texts.out == NULL) return shim_failed;
  int status = read_texts(attribute, &texts);
  return fclose(texts.out) == 0 ? status : shim_failed;
}

int shim_shape(hid_t file, const char *path, hsize_t *sizes, hsize_t *stored_bytes) {
  OWNED dataset = H5Dopen2(file, path, H5P_DEFAULT);
  OWNED creation = H5Dget_create_plist(dataset);
  if (creation < 0) return shim_failed;
  // This comes first: asking for a virtual dataset's size can open its sources.
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0) return shim_leaves_file;
  OWNED type = H5Dget_type(dataset);
  OWNED space = H5Dget_space(dataset);
  H5T_class_t class = H5Tget_class(type);
  size_t bits = 8 * H5Tget_size(type);
  if ((class != H5T_FLOAT && class != H5T_INTEGER) || bits > 64 || H5Tget_offset(type) != 0 || H5Tget_precision(type) != bits) {
    return shim_failed;
  }
  *stored_bytes = H5Dget_storage_size(dataset);
  return H5Sget_simple_extent_dims(space, sizes, NULL) < 0 ? shim_failed : H5Sget_simple_extent_ndims(space);
}

int shim_read_floats(hid_t file, const char *path, float *values) {
  OWNED dataset = H5Dopen2(file, path, H5P_DEFAULT);
  return H5Dread(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
}

int shim_add_group(hid_t file, const char *path) {
  OWNED creation = timeless(H5P_GROUP_CREATE);
  OWNED group = H5Gcreate2(file, path, H5P_DEFAULT, creation, H5P_DEFAULT);
  return group < 0 ? shim_failed : 0;
}

int shim_write_texts(hid_t file, const char *object, const char *name, char **texts, int count) {
  hsize_t length = count;
  OWNED space = count < 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &length, NULL);
  OWNED type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  OWNED owner = H5Oopen(file, object, H5P_DEFAULT);
  OWNED attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  if (attribute < 0) return shim_failed;
  return count == 0 ? 0 : H5Awrite(attribute, type, texts);
}

int shim_write_floats(hid_t file, const char *path, int rank, const hsize_t *sizes, const float *values) {
  OWNED space = H5Screate_simple(rank, sizes, NULL);
  OWNED creation = timeless(H5P_DATASET_CREATE);
  hid_t dataset = H5Dcreate2(file, path, H5T_IEEE_F32LE, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  herr_t written = H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
  return H5Dclose(dataset) < 0 ? shim_failed : written;  // small writes reach the disk only on closing
}
