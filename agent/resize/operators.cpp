#include "agent/resize/operators.h"

#include "common/rules/resize/percona.h"

namespace ballast::agent {

Status CheckOperatorAllowsGrowth(const kube::Client& client, const kube::Object& claim) {
  const std::string name(claim.labels.Get(resize::kPerconaServerLabel));
  if (claim.labels.Get(resize::kManagedByPercona.first) != resize::kManagedByPercona.second || name.empty()) return {};
  const auto server = client.Get({resize::kPerconaServers, claim.ns, name});
  if (!server) return server.error().NotFound() ? Status() : server.error().Within("cannot read its operator's object");
  const Problem needed = resize::PerconaNeeds(server->Root());
  return needed ? Error::Declined("Percona's operator would stop reconciling, so first " + *needed) : Status();
}

}  // namespace ballast::agent
