#pragma once

#include <list>
#include <thread>
#include <vector>

#include "common/groups/kinds.h"
#include "common/kube/watch/cache.h"
#include "extender/cluster/autoscalers.h"

namespace ballast::extender {

// Whether a change leaves the same object with the same spec.
inline bool SameSpec(const kube::ObjectPtr& before, const kube::ObjectPtr& after) {
  return before && after && before->uid == after->uid && before->generation == after->generation;
}

// Everything that the extender watches. Each cache has its own thread, on which its handlers run.
class Caches {
  // First, because the caches are made from them.
  const kube::Client api_;
  const profiles::Registry& registry_;

 public:
  Caches(const kube::Client& api, const profiles::Registry& registry);

  // Add indexes and handlers first.
  void Start();
  void Stop();

  // Whether it is known which pods are members, if only as of some time ago.
  bool Loaded() const;
  // An error unless every cache that all groups depend on is in step. An operator's objects affect only its groups.
  Status Health() const;
  const std::vector<kube::Store*>& All() const { return all_; }
  // Null for a kind that is not watched.
  const kube::Store* Of(const kube::Resource& kind) const;

  kube::Cache<api::ReplicaGroup> groups = Watch<api::ReplicaGroup>();
  kube::Cache<api::SchedulingClass> classes = Watch<api::SchedulingClass>();
  kube::Cache<api::SchedulingClass> cozystack_classes =
      Watch<api::SchedulingClass>({.scope = {api::kCozystackClasses}, .optional = true});
  kube::Cache<kube::Object> namespaces = Watch<kube::Object>({{.resource = kube::kNamespaces, .metadata_only = true}});
  kube::Cache<kube::Node> nodes = Watch<kube::Node>();
  kube::Cache<kube::Pod> pods = Watch<kube::Pod>();
  kube::Cache<kube::StatefulSet> sets = Watch<kube::StatefulSet>();
  kube::Cache<kube::Claim> claims = Watch<kube::Claim>();
  kube::Cache<kube::Volume> volumes = Watch<kube::Volume>();
  kube::Cache<kube::Budget> budgets = Watch<kube::Budget>();
  kube::Cache<groups::EvictionHooks> eviction_hooks = Watch<groups::EvictionHooks>();
  kube::Cache<profiles::ApplicationProfile> application_profiles =
      Watch<profiles::ApplicationProfile>({.scope = {api::kApplicationProfiles}, .optional = true});
  std::list<kube::Cache<profiles::OperatorObject>> operator_objects;
  Autoscalers autoscalers{api_};

  const kube::Cache<api::ReplicaGroup>::IndexId groups_by_class;
  const kube::Cache<kube::Pod>::IndexId pods_by_node;

 private:
  template <class T>
  kube::Cache<T> Watch(const kube::WatchOptions& options = {{groups::kKindOf<T>}}) const {
    return {api_, options, [this, kind = options.scope.resource](JsonView json) {
              return groups::Typed<T>(groups::ParseAs(kind, json, registry_));
            }};
  }

  std::vector<kube::Store*> essential_;
  std::vector<kube::Store*> all_;
  mutable std::atomic<bool> loaded_ = false;
  std::jthread starter_;
};

}  // namespace ballast::extender
