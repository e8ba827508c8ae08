#include "reader.h"

#include <stdio.h>
#include <string.h>

static tmsize_t read_bytes(thandle_t handle, void *into, tmsize_t count) {
  reader *r = handle;
  if (r->position >= r->size || count < 0) return 0;
  if ((uint64_t)count > r->size - r->position) count = r->size - r->position;
  memcpy(into, r->file + r->position, count);
  r->position += count;
  return count;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
  reader *r = handle;
  return r->position = offset + (whence == SEEK_CUR ? r->position : whence == SEEK_END ? r->size : 0);
}

static int map(thandle_t handle, void **base, toff_t *size) {
  reader *r = handle;
  *base = (void *)r->file;
  *size = r->size;
  return 1;
}

static toff_t size_of(thandle_t handle) { return ((reader *)handle)->size; }
static tmsize_t write_nothing(thandle_t, void *, tmsize_t) { return -1; }
static int close_nothing(thandle_t) { return 0; }
static void unmap_nothing(thandle_t, void *, toff_t) {}

// A handler that returns 1 keeps libtiff from printing.
static int keep_error(TIFF *, void *handle, const char *, const char *format, va_list arguments) {
  reader *r = handle;
  if (r->error[0] == 0) vsnprintf(r->error, sizeof r->error, format, arguments);
  return 1;
}

static int note_warning(TIFF *, void *handle, const char *, const char *format, va_list arguments) {
  char warning[200];
  vsnprintf(warning, sizeof warning, format, arguments);
  if (strstr(warning, "Premature end of JPEG") || strstr(warning, "premature end of data")) ((reader *)handle)->lost_pixels = true;
  return 1;
}

// libtiff gives the text with its length if it does not know the tag, which depends on its version.
static void read_no_data(TIFF *t, layout *l) {
  const TIFFField *field = TIFFFindField(t, TIFFTAG_GDAL_NODATA, TIFF_ASCII);
  if (field == nullptr) return;
  uint32_t length = sizeof l->no_data;
  const char *text = nullptr;
  if (!TIFFFieldPassCount(field)) {
    TIFFGetField(t, TIFFTAG_GDAL_NODATA, &text);
  } else if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
    TIFFGetField(t, TIFFTAG_GDAL_NODATA, &length, &text);
  }
  if (text != nullptr) strncpy(l->no_data, text, length < sizeof l->no_data ? length : sizeof l->no_data - 1);
}

static void describe(TIFF *t, layout *l) {
  read_no_data(t, l);
  TIFFGetField(t, TIFFTAG_IMAGEWIDTH, &l->width);
  TIFFGetField(t, TIFFTAG_IMAGELENGTH, &l->height);
  TIFFGetFieldDefaulted(t, TIFFTAG_BITSPERSAMPLE, &l->bits);
  TIFFGetFieldDefaulted(t, TIFFTAG_SAMPLESPERPIXEL, &l->samples);
  TIFFGetFieldDefaulted(t, TIFFTAG_SAMPLEFORMAT, &l->format);
  TIFFGetFieldDefaulted(t, TIFFTAG_COMPRESSION, &l->compression);
  TIFFGetFieldDefaulted(t, TIFFTAG_ORIENTATION, &l->orientation);
  TIFFGetFieldDefaulted(t, TIFFTAG_PLANARCONFIG, &l->planar);
  TIFFGetFieldDefaulted(t, TIFFTAG_INKSET, &l->ink_set);
  if (!TIFFGetField(t, TIFFTAG_PHOTOMETRIC, &l->photometric)) l->photometric = l->samples < 3 ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_RGB;
  TIFFGetField(t, TIFFTAG_COLORMAP, &l->palette[0], &l->palette[1], &l->palette[2]);
  uint16_t extras, *kinds;
  if (TIFFGetField(t, TIFFTAG_EXTRASAMPLES, &extras, &kinds) && extras > 0) l->first_extra = kinds[0];
  l->has_codec = TIFFIsCODECConfigured(l->compression);
  if ((l->tiled = TIFFIsTiled(t))) {
    TIFFGetField(t, TIFFTAG_TILEWIDTH, &l->block_width);
    TIFFGetField(t, TIFFTAG_TILELENGTH, &l->block_height);
  } else {
    l->block_width = l->width;
    TIFFGetFieldDefaulted(t, TIFFTAG_ROWSPERSTRIP, &l->block_height);
    if (l->block_height > l->height) l->block_height = l->height;
  }
  if (l->has_codec && l->compression == COMPRESSION_JPEG && l->photometric == PHOTOMETRIC_YCBCR && l->planar == PLANARCONFIG_CONTIG) {
    TIFFSetField(t, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    l->photometric = l->samples < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB;
  }
}

bool reader_open(reader *r, const uint8_t *file, uint64_t size, int64_t largest_allocation, layout *l) {
  r->file = file;
  r->size = size;
  TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
  if (options == nullptr) return false;
  TIFFOpenOptionsSetMaxSingleMemAlloc(options, largest_allocation);
  TIFFOpenOptionsSetErrorHandlerExtR(options, keep_error, r);
  TIFFOpenOptionsSetWarningHandlerExtR(options, note_warning, r);
  r->tiff = TIFFClientOpenExt("the file", "r", r, read_bytes, write_nothing, seek, close_nothing, size_of, map, unmap_nothing, options);
  TIFFOpenOptionsFree(options);
  if (r->tiff == nullptr) return false;
  describe(r->tiff, l);
  r->error[0] = 0; // it was about a tag that is not needed
  return true;
}
