// Converts YCbCr to RGB. libheif's own conversion would take a quarter of the time of reading a photo.
// These loops are written for the compiler to vectorize.
#include "color.h"

#include <math.h>
#include <stdlib.h>

#if defined(__x86_64__) && defined(__linux__)
#define VECTORIZED [[gnu::target_clones("avx2", "default")]]
#else
#define VECTORIZED
#endif

// A sample's level is ((sample >> shift) - zero) * scale.
typedef struct {
  int shift;
  float zero, scale;
} scaling;

static scaling scaling_of(const plane *p, bool is_difference, bool full_range, style s) {
  int shift = s.as_libavif || p->bits < 8 ? 0 : p->bits - 8;
  float values = 1 << (p->bits - shift), step = values / 256;
  float limited = (s.as_libavif ? 255 : 256) / (step * (is_difference ? 224 : 219));
  return (scaling){shift, step * (is_difference ? 128 : full_range ? 0 : 16), full_range ? 255 / (values - 1) : limited};
}

VECTORIZED static void load(float *restrict row, const plane *p, int y, scaling s) {
  const uint8_t *bytes = p->data + (size_t)y * p->stride;
  const uint16_t *words = (const uint16_t *)bytes;
  int width = p->width;
  if (p->bits > 8) {
    for (int x = 0; x < width; x++) row[x] = ((words[x] >> s.shift) - s.zero) * s.scale;
  } else {
    for (int x = 0; x < width; x++) row[x] = (bytes[x] - s.zero) * s.scale;
  }
}

// Sets row to a plane's row at the size of the luma. Both scratch rows have room for a value before and after.
VECTORIZED static void load_chroma(float *restrict row, float *restrict near, float *restrict far, const picture *p, int index, int y,
                                   scaling scaled, style s) {
  const plane *chroma = &p->planes[index], *luma = &p->planes[0];
  int width = chroma->width;
  bool half_high = chroma->height < luma->height;
  float share = (half_high ? s.smooth_420 : s.smooth_422) ? 0.25f : 0; // of the next sample
  load(near, chroma, half_high ? y / 2 : y, scaled);
  int other = y / 2 + (y % 2 ? 1 : -1);
  if (half_high && share > 0 && other >= 0 && other < chroma->height) {
    load(far, chroma, other, scaled);
    for (int x = 0; x < width; x++) near[x] += share * (far[x] - near[x]);
  }
  if (width == luma->width) {
    for (int x = 0; x < width; x++) row[x] = near[x];
    return;
  }
  near[-1] = near[0];
  near[width] = near[width - 1];
  for (int x = 0; x < width; x++) {
    row[2 * x] = near[x] + share * (near[x - 1] - near[x]);
    row[2 * x + 1] = near[x] + share * (near[x + 1] - near[x]);
  }
  if (s.as_libavif) row[luma->width - 1] = near[width - 1];
}

static inline uint8_t level(float value) {
  int rounded = (int)(value + 0.5f);
  return rounded < 0 ? 0 : rounded > 255 ? 255 : rounded;
}

// The weights of the three planes in red, green and blue.
typedef struct {
  float of[3][3];
} weights;

static weights weights_of(int matrix) {
  float red = 0.299f, blue = 0.114f;
  switch (matrix) {
    case 0: return (weights){{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}}};
    case 8: return (weights){{{1, -1, 1}, {1, 1, 0}, {1, -1, -1}}};
    case 1: red = 0.2126f, blue = 0.0722f; break;
    case 4: red = 0.30f, blue = 0.11f; break;
    case 7: red = 0.212f, blue = 0.087f; break;
    case 9:
    case 10: red = 0.2627f, blue = 0.0593f; break;
  }
  float green = 1 - red - blue;
  return (weights){{{1, 0, 2 * (1 - red)}, {1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green}, {1, 2 * (1 - blue), 0}}};
}

// libavif converts 8 bits with libyuv, whose weights are whole 64ths of a sample, and at most 2.
static weights as_in_libyuv(weights w, float scale) {
  for (int c = 0; c < 3; c++) {
    for (int i = 1; i < 3; i++) w.of[c][i] = fminf(roundf(64 * w.of[c][i] * scale) / 64, 2) / scale;
  }
  return w;
}

// Writes the colours of pixels that lie size bytes apart. Inlining it for a constant size lets it be vectorized.
[[gnu::always_inline]] static inline void mix_into(uint8_t *restrict pixels, int size, int width, weights w, const float *restrict first,
                                                   const float *restrict second, const float *restrict third) {
  for (int x = 0; x < width; x++) {
    for (int c = 0; c < 3; c++) pixels[size * x + c] = level(w.of[c][0] * first[x] + w.of[c][1] * second[x] + w.of[c][2] * third[x]);
  }
}

VECTORIZED static void mix(uint8_t *pixels, int size, int width, weights w, float *const rows[3]) {
  if (size == 3) {
    mix_into(pixels, 3, width, w, rows[0], rows[1], rows[2]);
  } else {
    mix_into(pixels, 4, width, w, rows[0], rows[1], rows[2]);
  }
}

bool to_pixels(const picture *p, rectangle part, style s, uint8_t *pixels, int colors, bool alpha) {
  const plane *luma = &p->planes[0], *opacity = &p->planes[3];
  int size = colors + alpha, room = (luma->width > opacity->width ? luma->width : opacity->width) + 4;
  float *scratch = calloc(5 * (size_t)room, sizeof(float));
  if (scratch == nullptr) return false;
  float *near = scratch + 3 * room + 1, *far = near + room;
  float *shown[] = {scratch + part.left, scratch + room + part.left, scratch + 2 * room + part.left};
  bool has_chroma = p->planes[1].data != nullptr;
  weights w = weights_of(has_chroma ? p->matrix : 6);
  if (s.as_libavif && has_chroma && luma->bits == 8) w = as_in_libyuv(w, scaling_of(&p->planes[1], true, p->full_range, s).scale);
  for (int y = part.top; y < part.top + part.height; y++, pixels += (size_t)part.width * size) {
    load(scratch, luma, y, scaling_of(luma, false, p->full_range || (!has_chroma && !s.as_libavif), s));
    if (colors == 3) {
      for (int i = 1; i < 3 && has_chroma; i++) {
        load_chroma(scratch + i * room, near, far, p, i, y, scaling_of(&p->planes[i], p->matrix != 0, p->full_range, s), s);
      }
      mix(pixels, size, part.width, w, shown);
    } else {
      for (int x = 0; x < part.width; x++) pixels[size * x] = level(shown[0][x]);
    }
    if (!alpha) continue;
    if (opacity->data) load(near, opacity, y, scaling_of(opacity, false, true, s));
    for (int x = 0; x < part.width; x++) pixels[size * x + colors] = opacity->data ? level(near[part.left + x]) : 255;
  }
  free(scratch);
  return true;
}
