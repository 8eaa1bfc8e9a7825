#include "extender/controllers/controller.h"

namespace ballast::extender {
namespace {

class ProfileController final : public Controller {
 public:
  explicit ProfileController(const Context& context)
      : Controller(context, {"application profiles", 1, {&context.caches.application_profiles}}) {
    caches_.application_profiles.OnChange([this](const auto&, const auto& after) {
      if (after) queue_.Add(after->name);
    });
  }

  void ReviewAll() override {
    for (const auto& profile : caches_.application_profiles.All()) queue_.Add(profile->name);
  }

 private:
  WorkQueue::Outcome Reconcile(const std::string& name) override {
    const auto profile = caches_.application_profiles.Get(name);
    if (!profile) return WorkQueue::Done();
    std::vector<api::Condition> conditions = profile->conditions;
    api::SetCondition(conditions,
                      {.type = "Ready",
                       .status = !profile->problem,
                       .reason = profile->problem ? "Unusable" : "Usable",
                       .message = profile->problem.value_or("groups can use this profile"),
                       .observed_generation = profile->generation},
                      view_.Now());
    if (conditions == profile->conditions) return WorkQueue::Done();
    const auto written = api_.Patch({api::kApplicationProfiles, "", name, "status"},
                                    api::StatusPatch(*profile, {.conditions = conditions}));
    return written || written.error().NotFound() ? WorkQueue::Done() : written.error();
  }
};

}  // namespace

std::unique_ptr<Controller> MakeProfileController(const Controller::Context& context) {
  return std::make_unique<ProfileController>(context);
}

}  // namespace ballast::extender
