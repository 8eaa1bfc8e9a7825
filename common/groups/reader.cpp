#include "common/groups/reader.h"

#include <fmt/core.h>

namespace ballast::groups {

std::string Query::Key() const {
  return fmt::format("{} {} {}/{}?{} {}", kind.api_version, kind.plural, ns, name, selector.ToString(), may_lag);
}

Result<Objects> Fetch(const kube::Client& api, const profiles::Registry& registry, const Query& query) {
  Objects objects;
  const auto add = [&](JsonView json) {
    if (kube::ObjectPtr object = ParseAs(query.kind, json, registry)) objects.push_back(std::move(object));
  };
  if (query.name.empty()) {
    const auto listed = api.List({.resource = query.kind,
                                  .ns = query.ns,
                                  .label_selector = query.selector.ToString(),
                                  .page_size = 0,
                                  .may_lag = query.may_lag},
                                 add);
    if (!listed) return listed.error().Within(fmt::format("cannot list {}s", query.kind.kind));
    return objects;
  }
  const auto json = api.Get({query.kind, query.ns, query.name});
  if (json) add(json->Root());
  // Where Cozystack is not installed, an account may well lack the right to ask.
  if (json || json.error().NotFound() || (query.kind == api::kCozystackClasses && json.error().Forbidden()))
    return objects;
  return json.error();
}

}  // namespace ballast::groups
