#include <stdint.h>
#include <tiffio.h>

// A TIFF file in memory. Zero it before reader_open.
typedef struct {
  TIFF *tiff;
  const uint8_t *file;
  uint64_t size, position;
  char error[200];  // libtiff's first
  bool lost_pixels; // libtiff made up some, and only warned
} reader;

typedef struct {
  uint32_t width, height, block_width, block_height;
  uint16_t bits, samples, format, photometric, compression, orientation, planar, first_extra, ink_set;
  bool tiled, has_codec;
  uint16_t *palette[3];
  char no_data[40]; // the text of GDAL's tag
} layout;

bool reader_open(reader *r, const uint8_t *file, uint64_t size, int64_t largest_allocation, layout *l);
