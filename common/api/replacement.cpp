#include "common/api/replacement.h"

#include "common/base/json.h"

namespace ballast::api {

std::optional<Replacement> ReplacementOn(const kube::Object& set) {
  const auto text = set.annotations.Find(kReplacingAnnotation);
  if (!text) return std::nullopt;
  const auto json = JsonDocument::Parse(*text);
  if (!json || !(*json)["member"].IsString()) return std::nullopt;
  Replacement replacement{(*json)["member"].String(), (*json)["leaves"].String(),    {},
                          (*json)["etcdID"].String(), (*json)["peerURLs"].Strings(), (*json)["asked"].String()};
  for (const auto& [name, uid] : (*json)["claims"].Fields()) replacement.claims.emplace(name, uid.Text());
  return replacement;
}

std::string ReplacementJson(const Replacement& replacement) {
  return Dump({{"member", replacement.member},
               {"leaves", replacement.leaves},
               {"claims", replacement.claims},
               {"etcdID", replacement.etcd_id},
               {"peerURLs", replacement.peer_urls},
               {"asked", replacement.asked}});
}

}  // namespace ballast::api
