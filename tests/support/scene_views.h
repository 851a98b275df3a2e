// A rendered scene as the input of multi-view stereo and of its two halves.
#pragma once

#include <span>
#include <vector>

#include "mvs/fusion.h"
#include "mvs/patch_match.h"
#include "support/rendered_scene.h"

namespace vergence::test {

/// Holds every surface that a camera of any scene sees.
inline constexpr DepthRange room_depths{1.5, 10};

inline constexpr MvsPreset mvs_presets[] = {MvsPreset::fast, MvsPreset::accurate};

inline const char* name_of(MvsPreset preset) { return preset == MvsPreset::fast ? "fast" : "accurate"; }

/// Sources and depth ranges are left to the defaults.
inline std::vector<MvsView> views_of(const RenderedScene& scene) {
  std::vector<MvsView> views;
  views.reserve(scene.views.size());
  for (const RenderedView& view : scene.views) views.push_back({view.image(), view.camera});
  return views;
}

/// The nearest on the arc come first.
inline std::vector<int> other_views(const RenderedScene& scene, int view) {
  std::vector<int> others;
  for (int step = 1; step < std::ssize(scene.views); ++step) {
    if (view - step >= 0) others.push_back(view - step);
    if (view + step < std::ssize(scene.views)) others.push_back(view + step);
  }
  return others;
}

inline std::vector<multiview::ViewPlan> plans_of(const RenderedScene& scene) {
  std::vector<multiview::ViewPlan> plans;
  plans.reserve(scene.views.size());
  for (const RenderedView& view : scene.views) {
    plans.push_back({view.camera, view.shape, other_views(scene, std::ssize(plans)), room_depths});
  }
  return plans;
}

/// With the true depths and normals, on the context's device.
inline std::vector<multiview::FusionView> exact_maps_of(Context& context, const RenderedScene& scene) {
  std::vector<multiview::FusionView> views;
  for (const RenderedView& view : scene.views) {
    const Shape size{view.shape.width, view.shape.height};
    views.push_back({.camera = view.camera,
                     .depth = {context, size},
                     .normals = {context, view.shape},
                     .colours = multiview::packed_colours(context, view.image(), size),
                     .neighbours = other_views(scene, std::ssize(views))});
    copy(context, view_of(view.depth.data(), size), views.back().depth);
    copy(context, view_of(view.normals.data(), view.shape), views.back().normals);
  }
  return views;
}

inline PointCloud fuse_all(Context& context, std::span<const multiview::FusionView> views,
                           const FusionOptions& options, Rejections& rejections) {
  std::vector<PointCloud> clouds;
  clouds.reserve(views.size());
  for (int owner = 0; owner < std::ssize(views); ++owner) {
    clouds.push_back(multiview::fuse_view(context, views, owner, options, rejections));
  }
  return multiview::concatenate(context, clouds);
}

}  // namespace vergence::test
