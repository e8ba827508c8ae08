#include "decoder.h"

#include <dlfcn.h>
#include <stdio.h>

// An older libheif transforms the image itself, shows no items, and does not tell that an image is gray.
#define DESCRIBES_IMAGES LIBHEIF_HAVE_VERSION(1, 18, 0)
#if DESCRIBES_IMAGES
#include <libheif/heif_items.h>
#include <libheif/heif_properties.h>
#endif

#define FUNCTIONS(each)                                                                                             \
  each(heif_init) each(heif_get_version) each(heif_context_alloc) each(heif_context_free)                           \
  each(heif_context_set_max_decoding_threads) each(heif_context_set_maximum_image_size_limit)                       \
  each(heif_context_read_from_memory_without_copy) each(heif_context_get_primary_image_handle)                      \
  each(heif_image_handle_release) each(heif_image_handle_get_width) each(heif_image_handle_get_height)              \
  each(heif_image_handle_has_alpha_channel) each(heif_image_handle_is_premultiplied_alpha)                          \
  each(heif_decoding_options_alloc) each(heif_decoding_options_free) each(heif_decode_image) each(heif_image_release) \
  each(heif_image_get_colorspace) each(heif_image_get_plane_readonly) each(heif_image_get_width)                    \
  each(heif_image_get_height) each(heif_image_get_bits_per_pixel_range) each(heif_image_get_nclx_color_profile)     \
  each(heif_nclx_color_profile_free) NEWER_FUNCTIONS(each)

#if DESCRIBES_IMAGES
#define NEWER_FUNCTIONS(each)                                                                                 \
  each(heif_image_handle_get_preferred_decoding_colorspace) each(heif_image_handle_get_item_id)               \
  each(heif_image_handle_get_ispe_width) each(heif_image_handle_get_ispe_height)                              \
  each(heif_item_get_transformation_properties) each(heif_item_get_property_type)                             \
  each(heif_item_get_property_transform_mirror) each(heif_item_get_property_transform_rotation_ccw)           \
  each(heif_item_get_property_transform_crop_borders) each(heif_context_get_list_of_item_IDs)                 \
  each(heif_item_get_item_type) each(heif_item_get_item_data) each(heif_release_item_data)
#else
#define NEWER_FUNCTIONS(each)
#endif

#define DECLARE(name) typeof(name) *name;
static struct { FUNCTIONS(DECLARE) } lib;

const char *decoder_load(const char *name) {
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return dlerror();
#define FIND(name) if ((lib.name = dlsym(library, #name)) == nullptr) return dlerror();
  FUNCTIONS(FIND)
  lib.heif_init(nullptr); // a plug-in that fails to load matters only to the files that need it
  return nullptr;
}

const char *decoder_version(void) { return lib.heif_get_version(); }

static bool succeeds(decoder *d, struct heif_error error) {
  d->error_code = error.code;
  snprintf(d->error, sizeof d->error, "%s", error.message);
  return error.code == heif_error_Ok;
}

bool decoder_open(decoder *d, const uint8_t *file, size_t size) {
  d->context = lib.heif_context_alloc();
  lib.heif_context_set_max_decoding_threads(d->context, 0); // the caller has a thread for each file
  lib.heif_context_set_maximum_image_size_limit(d->context, UINT16_MAX); // the caller has a lower limit, and words the refusal
  if (!succeeds(d, lib.heif_context_read_from_memory_without_copy(d->context, file, size, nullptr)) ||
      !succeeds(d, lib.heif_context_get_primary_image_handle(d->context, &d->handle))) {
    return false;
  }
  d->width = lib.heif_image_handle_get_width(d->handle);
  d->height = lib.heif_image_handle_get_height(d->handle);
  d->alpha = lib.heif_image_handle_has_alpha_channel(d->handle);
  d->premultiplied = lib.heif_image_handle_is_premultiplied_alpha(d->handle);
#if DESCRIBES_IMAGES
  d->id = lib.heif_image_handle_get_item_id(d->handle);
  d->width = lib.heif_image_handle_get_ispe_width(d->handle);
  d->height = lib.heif_image_handle_get_ispe_height(d->handle);
  enum heif_colorspace space = heif_colorspace_undefined;
  enum heif_chroma chroma;
  lib.heif_image_handle_get_preferred_decoding_colorspace(d->handle, &space, &chroma);
  d->gray = space == heif_colorspace_monochrome;
#endif
  return true;
}

#if DESCRIBES_IMAGES
int decoder_items(decoder *d, heif_item_id *ids, int most) { return lib.heif_context_get_list_of_item_IDs(d->context, ids, most); }

uint8_t *decoder_av1_stream(decoder *d, heif_item_id id, size_t *size) {
  constexpr uint32_t av1_item = 'a' << 24 | 'v' << 16 | '0' << 8 | '1';
  uint8_t *stream = nullptr;
  if (lib.heif_item_get_item_type(d->context, id) == av1_item) lib.heif_item_get_item_data(d->context, id, nullptr, &stream, size);
  return stream;
}

void decoder_release_stream(decoder *d, uint8_t *stream) { lib.heif_release_item_data(d->context, &stream); }

bool decoder_transformation(decoder *d, int index, int width, int height, transformation *t) {
  constexpr int most = 8; // the standard allows three
  heif_property_id ids[most];
  if (index >= lib.heif_item_get_transformation_properties(d->context, d->id, ids, most)) return false;
  enum heif_item_property_type type = lib.heif_item_get_property_type(d->context, d->id, ids[index]);
  *t = (transformation){.crops = type == heif_item_property_type_transform_crop, .mirrors = type == heif_item_property_type_transform_mirror};
  if (t->crops) {
    lib.heif_item_get_property_transform_crop_borders(d->context, d->id, ids[index], width, height, &t->left, &t->top, &t->right, &t->bottom);
  } else if (t->mirrors) {
    t->left_and_right = lib.heif_item_get_property_transform_mirror(d->context, d->id, ids[index]) == heif_transform_mirror_direction_horizontal;
  } else {
    t->degrees = lib.heif_item_get_property_transform_rotation_ccw(d->context, d->id, ids[index]);
  }
  return true;
}
#else
int decoder_items(decoder *, heif_item_id *, int) { return 0; }
uint8_t *decoder_av1_stream(decoder *, heif_item_id, size_t *) { return nullptr; }
void decoder_release_stream(decoder *, uint8_t *) {}
bool decoder_transformation(decoder *, int, int, int, transformation *) { return false; }
#endif

static plane plane_of(const struct heif_image *image, enum heif_channel channel) {
  plane p = {.width = lib.heif_image_get_width(image, channel), .height = lib.heif_image_get_height(image, channel)};
  p.data = lib.heif_image_get_plane_readonly(image, channel, &p.stride);
  p.bits = lib.heif_image_get_bits_per_pixel_range(image, channel);
  return p;
}

static picture picture_of(const struct heif_image *image) {
  picture p = {.matrix = 6, .full_range = true};
  bool rgb = lib.heif_image_get_colorspace(image) == heif_colorspace_RGB;
  p.planes[0] = plane_of(image, rgb ? heif_channel_G : heif_channel_Y);
  p.planes[1] = plane_of(image, rgb ? heif_channel_B : heif_channel_Cb);
  p.planes[2] = plane_of(image, rgb ? heif_channel_R : heif_channel_Cr);
  p.planes[3] = plane_of(image, heif_channel_Alpha);
  struct heif_color_profile_nclx *profile;
  if (rgb) {
    p.matrix = 0;
  } else if (lib.heif_image_get_nclx_color_profile(image, &profile).code == heif_error_Ok) {
    p.matrix = profile->matrix_coefficients;
    p.full_range = profile->full_range_flag;
    lib.heif_nclx_color_profile_free(profile);
  }
  return p;
}

[[maybe_unused]] static int is_cancelled(void *d) { return __atomic_load_n(&((decoder *)d)->cancelled, __ATOMIC_RELAXED); }

void decoder_cancel(decoder *d) { __atomic_store_n(&d->cancelled, 1, __ATOMIC_RELAXED); }

bool decoder_decode(decoder *d, int largest_side, picture *p) {
  lib.heif_context_set_maximum_image_size_limit(d->context, largest_side);
  struct heif_decoding_options *options = lib.heif_decoding_options_alloc();
  options->ignore_transformations = DESCRIBES_IMAGES;
#if LIBHEIF_HAVE_VERSION(1, 19, 0)
  options->cancel_decoding = is_cancelled;
  options->progress_user_data = d;
#endif
#if LIBHEIF_HAVE_VERSION(1, 23, 0)
  options->output_image_nclx_profile_passthrough = true;
#endif
  bool decoded = succeeds(d, lib.heif_decode_image(d->handle, &d->image, heif_colorspace_undefined, heif_chroma_undefined, options));
  if (decoded) *p = picture_of(d->image);
  lib.heif_decoding_options_free(options);
  return decoded;
}

void decoder_close(decoder *d) {
  lib.heif_image_release(d->image);
  lib.heif_image_handle_release(d->handle);
  lib.heif_context_free(d->context);
}
