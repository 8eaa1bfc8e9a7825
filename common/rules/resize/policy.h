#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/kube/labels.h"
#include "common/rules/resize/values.h"

// Reads the annotations of a claim and its StorageClass. Pure, and it never fails: a bad value becomes a warning.
namespace ballast::resize {

// pvc-autoresizer's annotations.
inline constexpr std::string_view kAutoresizerPrefix = "resize.topolvm.io/";
inline constexpr std::string_view kEnabledKey = "resize.topolvm.io/enabled";
inline constexpr std::string_view kLimitKey = "resize.topolvm.io/storage_limit";
inline constexpr std::string_view kThresholdKey = "resize.topolvm.io/threshold";
inline constexpr std::string_view kInodesThresholdKey = "resize.topolvm.io/inodes-threshold";
inline constexpr std::string_view kIncreaseKey = "resize.topolvm.io/increase";
inline constexpr std::string_view kPreviousCapacityKey = "resize.topolvm.io/pre_capacity_bytes";
inline constexpr std::string_view kGroupByKey = "resize.topolvm.io/initial-resize-group-by";

inline constexpr std::string_view kBallastPrefix = "ballast.dev/";
inline constexpr std::string_view kLeadTimeKey = "ballast.dev/lead-time";
inline constexpr std::string_view kMinIncreaseKey = "ballast.dev/min-increase";
inline constexpr std::string_view kMinSizeKey = "ballast.dev/min-size";
inline constexpr std::string_view kRoundToKey = "ballast.dev/round-to";
inline constexpr std::string_view kCooldownKey = "ballast.dev/cooldown";
inline constexpr std::string_view kMinFreeInodesKey = "ballast.dev/min-free-inodes";
// The extender writes this on a claim that a scale-down has left. It acts as a minimum size.
inline constexpr std::string_view kSiblingsSizeKey = "ballast.dev/siblings-size";

// The agent writes these.
inline constexpr std::string_view kLastResizeKey = "ballast.dev/last-resize";
inline constexpr std::string_view kCannotGrowKey = "ballast.dev/cannot-grow";
inline constexpr std::string_view kHistoryKey = "ballast.dev/usage-history";
inline constexpr std::string_view kAwaitedBytesKey = "ballast.dev/awaited-bytes";
inline constexpr std::string_view kAwaitedInodesKey = "ballast.dev/awaited-inodes";

// What the filesystem must reach for a resize to have worked. Each is dropped once it has been reached.
struct Awaited {
  std::optional<std::int64_t> bytes;
  std::optional<std::int64_t> inodes;

  bool operator==(const Awaited&) const = default;
};

struct StorageClass {
  std::string name;
  kube::Labels annotations;
  bool expandable = false;
};

// What the annotations of a claim and its class ask for.
struct Policy {
  bool opted_in = false;
  bool valid = true;  // false where pvc-autoresizer, too, would leave the claim alone
  bool expandable = false;
  std::optional<Bytes> limit;
  Amount threshold{10};
  Amount inodes_threshold{10};
  Amount increase{10};
  std::int64_t min_free_inodes = 0;
  Bytes min_increase;
  Bytes min_size;
  Bytes round_to = GiB(1);
  Duration lead_time{};
  Duration cooldown{};

  std::optional<Bytes> previous_capacity;  // of the filesystem, at the last resize
  Awaited awaited;
  std::optional<WallTime> last_resize;
  Problem mark;  // what ballast.dev/cannot-grow says

  std::vector<std::string> warnings;  // one sentence for each doubtful annotation
};

bool IsEnabled(const StorageClass& storage_class);
// Whether this value of the limit's annotation opts a claim in. One that cannot be read was meant to.
bool IsLimit(std::string_view text);
// The known key that differs from this one at most in prefix, case and punctuation. Empty if there is none.
std::string_view KeyLike(std::string_view key);

// `storage_class` is null when the claim has none. With `every_class`, it need not be enabled.
Policy ReadPolicy(const kube::Labels& annotations, const StorageClass* storage_class, bool every_class);

// The start of a warning about one annotation.
std::string Quote(std::string_view key, std::string_view value);

}  // namespace ballast::resize
