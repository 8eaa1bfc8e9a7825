#include "common/rules/quorum/override.h"

#include <fmt/core.h>

#include "common/api/names.h"
#include "common/base/text.h"

namespace ballast::rules {

Override ReadOverride(const kube::Object& pod, const kube::Node* node, WallTime now, const char* kind_of_object) {
  Override found;
  for (const auto& [kind, object] :
       {std::pair<const char*, const kube::Object*>(kind_of_object, &pod), {"node", node}}) {
    const auto text = object != nullptr ? object->annotations.Find(api::kOverrideAnnotation) : std::nullopt;
    if (!text) continue;
    const auto until = ParseTime(Trim(*text));
    if (until && now < *until) return {.active = true};
    found.ignored = until ? fmt::format("the one on the {} ran out at {}", kind, FormatTime(*until))
                          : fmt::format("the {}'s \"{}\" is not a time in the form 2006-01-02T15:04:05Z", kind,
                                        text->substr(0, 64));
  }
  return found;
}

std::string Override::Advice(std::string_view what_to_annotate) const {
  return fmt::format("annotate {} with {}=<RFC 3339 time>{}", what_to_annotate, api::kOverrideAnnotation,
                     ignored ? " (" + *ignored + ")" : "");
}

std::string ExplainEviction(const kube::Pod& pod, const Refusal& refusal, const Override& override) {
  return fmt::format("{} cannot go now: {}. To {}, {}. Reason: {}", pod.name, refusal.message,
                     refusal.reason == Reason::kBudgetWouldRefuse ? "skip Ballast's checks (the budget still applies)"
                                                                  : "override Ballast",
                     override.Advice("the pod or its node"), Name(refusal.reason));
}

}  // namespace ballast::rules
