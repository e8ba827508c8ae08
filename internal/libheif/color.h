#pragma once
#include <stdint.h>

typedef struct {
  const uint8_t *data; // null if the image has no such plane
  int stride, width, height, bits;
} plane;

// A decoded picture: Y, Cb, Cr and alpha, or green, blue, red and alpha for matrix 0.
typedef struct {
  plane planes[4];
  int matrix; // as numbered in ITU-T H.273
  bool full_range;
} picture;

typedef struct {
  int left, top, width, height;
} rectangle;

// Pillow reads AVIF with libavif and HEIC with libheif, and the two differ by a few levels.
typedef struct {
  bool as_libavif;
  bool smooth_420, smooth_422; // such chroma is interpolated, not repeated
} style;

// Writes interleaved 8-bit pixels with 1 or 3 colours, and with alpha if asked. It fails only for want of memory.
bool to_pixels(const picture *p, rectangle part, style s, uint8_t *pixels, int colors, bool alpha);
