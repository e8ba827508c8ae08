#include <libheif/heif.h>
#include <stdint.h>

#include "color.h"

// The primary image of a file in memory. Zero it before decoder_open.
typedef struct {
  struct heif_context *context;
  struct heif_image_handle *handle;
  heif_item_id id;
  int width, height; // of the coded picture
  bool gray, alpha, premultiplied;
  int error_code;
  char error[200];
  int cancelled;
} decoder;

typedef struct {
  bool crops, mirrors, left_and_right;
  int degrees;
  int left, top, right, bottom; // that are cut off
} transformation;

// Returns null, or why the library cannot be loaded. It must succeed before any other call.
const char *decoder_load(const char *name);
const char *decoder_version(void);

bool decoder_open(decoder *d, const uint8_t *file, size_t size);
// Describes the image's transformation at an index, given the image's size before it. It is false past the last.
bool decoder_transformation(decoder *d, int index, int width, int height, transformation *t);
// Lists at most so many of the file's items, and returns how many it has listed.
int decoder_items(decoder *d, heif_item_id *ids, int most);
// Returns an item's AV1 stream, for decoder_release_stream, or null if it has none.
uint8_t *decoder_av1_stream(decoder *d, heif_item_id id, size_t *size);
void decoder_release_stream(decoder *d, uint8_t *stream);
// Fills pixels with a part of the coded picture: gray or red, green and blue, and then alpha if there is one.
// Nothing is decoded that has more pixels than a square of largest_side.
bool decoder_read(decoder *d, uint8_t *pixels, rectangle part, int largest_side, style s);
void decoder_cancel(decoder *d);
void decoder_close(decoder *d);
