#include "agent/mounts/kubelet_path.h"

#include <algorithm>
#include <array>
#include <vector>

#include "common/base/text.h"

namespace ballast::agent {
namespace {

// Listing the plugins that never hold a claim leaves room for those of other vendors.
constexpr std::array<std::string_view, 7> kNeverClaims{
    "kubernetes.io~configmap", "kubernetes.io~downward-api", "kubernetes.io~empty-dir", "kubernetes.io~git-repo",
    "kubernetes.io~image",     "kubernetes.io~projected",    "kubernetes.io~secret"};

}  // namespace

std::optional<VolumePath> ParseVolumePath(std::string_view pods_folder, std::string_view mount_point) {
  if (!mount_point.starts_with(pods_folder)) return std::nullopt;
  mount_point.remove_prefix(pods_folder.size());
  if (!mount_point.starts_with('/') || mount_point.find("//") != std::string_view::npos) return std::nullopt;

  // UID/volumes/PLUGIN/NAME, and for CSI a last /mount.
  std::vector<std::string> parts = Split(mount_point, '/');
  if (parts.size() < 4 || parts[1] != "volumes") return std::nullopt;
  if (std::ranges::find(kNeverClaims, parts[2]) != kNeverClaims.end()) return std::nullopt;
  const bool whole = parts[2] == "kubernetes.io~csi" ? parts.size() == 5 && parts[4] == "mount" : parts.size() == 4;
  if (!whole) return std::nullopt;
  return VolumePath{std::move(parts[0]), std::move(parts[3])};
}

}  // namespace ballast::agent
