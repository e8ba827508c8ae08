#include <libheif/heif.h>
#include <stdint.h>

// The primary image of a file in memory. Zero it before decoder_open.
typedef struct {
  struct heif_context *context;
  struct heif_image_handle *handle;
  struct heif_image *image;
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

typedef struct {
  const uint8_t *data; // null if the image has no such plane
  int stride, width, height, bits;
} plane;

typedef struct {
  plane planes[4]; // Y, Cb, Cr and alpha, or green, blue, red and alpha for matrix 0
  int matrix;
  bool full_range;
} picture;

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
// Decodes the coded picture, which is valid until decoder_close. Nothing is decoded that has more pixels than a square of largest_side.
bool decoder_decode(decoder *d, int largest_side, picture *p);
void decoder_cancel(decoder *d);
void decoder_close(decoder *d);
