#include "extender/controllers/profiles.h"

namespace ballast::extender {
namespace {

constexpr const char* kAllProfiles = "profiles";

}  // namespace

ProfileController::ProfileController(Caches& caches, const View& view, kube::Client api, const kube::Election& election,
                                     std::function<void()> review_groups)
    : view_(view),
      api_(std::move(api)),
      election_(election),
      queue_("application profiles", [this](const std::string& /*key*/) { return Reconcile(); }) {
  caches.application_profiles.OnChange(
      [this, review_groups = std::move(review_groups)](const auto& before, const auto& after) {
        if (!before || !after || before->uid != after->uid || before->generation != after->generation) review_groups();
        queue_.Add(kAllProfiles);
      });
}

void ProfileController::Start() {
  queue_.Add(kAllProfiles);
  queue_.Start(1);
}

WorkQueue::Outcome ProfileController::Reconcile() {
  if (!election_.IsLeader()) return 1s;

  for (const auto& profile : view_.Cached().application_profiles.All()) {
    std::vector<api::Condition> conditions = profile->conditions;
    api::SetCondition(conditions,
                      {.type = "Ready",
                       .status = !profile->problem,
                       .reason = profile->problem ? "Unusable" : "Usable",
                       .message = profile->problem.value_or("groups can use this profile"),
                       .observed_generation = profile->generation},
                      view_.Now());
    if (conditions == profile->conditions) continue;
    const auto written = api_.Patch({api::kApplicationProfiles, "", profile->name, "status"},
                                    api::StatusPatch(*profile, {.conditions = conditions}));
    if (!written && !written.error().NotFound()) return written.error();
  }
  return 1s;
}

}  // namespace ballast::extender
