#include "common/rules/resize/percona.h"

#include <fmt/core.h>

#include "common/base/json_view.h"
#include "common/base/text.h"

namespace ballast::resize {

Problem PerconaNeeds(JsonView server) {
  const JsonView spec = server["spec"];
  const std::vector<std::string> version = Split(spec["crVersion"].Text(), '.');
  if (version.size() > 1 && (version[0] != "1" || ParseInt(version[1]) > 22)) return std::nullopt;
  // The operator reads the older field only if the newer block is absent.
  const JsonView scaling = spec["storageScaling"];
  if ((scaling ? scaling["enableExternalAutoscaling"] : spec["enableExternalVolumeAutoscaling"]).IsTrue())
    return std::nullopt;
  return fmt::format(
      "set spec.storageScaling.enableExternalAutoscaling: true on PerconaServerMongoDB {}; in version 1.21, "
      "spec.enableExternalVolumeAutoscaling: true; before that, take the limit off its claims",
      server["metadata"]["name"].Text());
}

}  // namespace ballast::resize
