#include "agent/resize/operators.h"

#include <fmt/core.h>

#include "common/base/text.h"

namespace ballast::agent {

Status CheckOperatorAllowsGrowth(const kube::Client& client, const kube::Object& claim) {
  constexpr kube::Resource kServers{"psmdb.percona.com/v1", "perconaservermongodbs", "PerconaServerMongoDB"};
  const std::string name(claim.labels.Get("app.kubernetes.io/instance"));
  if (claim.labels.Get("app.kubernetes.io/managed-by") != "percona-server-mongodb-operator" || name.empty()) return {};
  const auto server = client.Get({kServers, claim.ns, name});
  if (!server) return server.error().NotFound() ? Status() : server.error().Within("cannot read its operator's object");
  const JsonView spec = (*server)["spec"];
  const std::vector<std::string> version = Split(spec["crVersion"].Text(), '.');
  if (version.size() > 1 && (version[0] != "1" || ParseInt(version[1]) > 22)) return {};
  // The operator reads the older field only if the newer block is absent.
  const JsonView scaling = spec["storageScaling"];
  if ((scaling ? scaling["enableExternalAutoscaling"] : spec["enableExternalVolumeAutoscaling"]).IsTrue()) return {};
  return Error::Declined(fmt::format(
      "Percona's operator would stop reconciling. Set spec.storageScaling.enableExternalAutoscaling: true on "
      "PerconaServerMongoDB {}, or in version 1.21 spec.enableExternalVolumeAutoscaling: true",
      name));
}

}  // namespace ballast::agent
