#include "extender/controllers/controller.h"

#include <algorithm>

#include "common/base/json.h"

namespace ballast::extender {

Controller::Controller(const Context& context, Options options)
    : caches_(context.caches),
      view_(context.view),
      api_(context.api),
      events_(context.events),
      election_(context.election),
      options_(std::move(options)),
      queue_(options_.name, [this](const std::string& key) { return OnLeader([&] { return Reconcile(key); }); }) {}

WorkQueue::Outcome Controller::OnLeader(const std::function<WorkQueue::Outcome()>& work) const {
  if (!election_.IsLeader()) return WorkQueue::Done();
  const auto in_step = [](const kube::Store* cache) { return static_cast<bool>(cache->Health()); };
  if (options_.needs.empty() ? !caches_.Health() : !std::ranges::all_of(options_.needs, in_step)) return options_.retry;
  return work();
}

Status Controller::Annotate(const kube::Resource& kind, const kube::Object& object,
                            const std::map<std::string, std::optional<std::string>>& changes) const {
  Json patch{{"metadata", {{"resourceVersion", object.resource_version}}}};
  for (const auto& [key, value] : changes) patch["metadata"]["annotations"][key] = value ? Json(*value) : Json();
  return api_.Patch({kind, object.ns, object.name}, Dump(patch));
}

}  // namespace ballast::extender
