#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/groups/snapshot.h"
#include "common/kube/client.h"

// Consistent reads from the API server, for decisions that a lagging cache must not make.
namespace ballast::groups {

// One call: for an object by its name, or else for a list.
struct Query {
  kube::Resource kind;
  std::string ns;
  std::string name;
  kube::LabelSelector selector;
  bool may_lag = false;  // a list from the API server's own cache, which serves only to learn of names

  // Equal for queries that ask the same.
  std::string Key() const;
};

// All the objects of one type among the answers to these queries.
template <class T>
std::vector<std::shared_ptr<const T>> Among(const std::vector<Objects>& answers, std::span<const Query> queries) {
  Objects found;
  for (std::size_t i = 0; i < queries.size(); ++i) {
    if (queries[i].kind == kKindOf<T>) found.insert(found.end(), answers[i].begin(), answers[i].end());
  }
  return Typed<T>(found);
}

class Reader {
 public:
  virtual ~Reader() = default;
  // In step with the queries, which it may run side by side. Each answer shows every change that was complete when this
  // was called.
  virtual Result<std::vector<Objects>> Read(std::span<const Query> queries) = 0;
};

// In a single call, however long the list. An object that does not exist gives an empty answer.
Result<Objects> Fetch(const kube::Client& api, const profiles::Registry& registry, const Query& query);
// Null if it does not exist.
template <class T>
Result<std::shared_ptr<const T>> Fetch(const kube::Client& api, const profiles::Registry& registry,
                                       const std::string& ns, const std::string& name) {
  const Result<Objects> found = name.empty() ? Objects() : Fetch(api, registry, {kKindOf<T>, ns, name});
  if (!found) return found.error();
  return found->empty() ? nullptr : Typed<T>(found->front());
}

}  // namespace ballast::groups
