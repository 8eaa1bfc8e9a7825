#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/kube/labels.h"

namespace ballast {
class JsonView;
}

// Label and node selectors as plain values, with Kubernetes' rules for matching. The two differ on what an empty one
// matches.
namespace ballast::kube {

struct Requirement {
  enum class Operator { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;

  bool Matches(const Labels& labels) const;
  auto operator<=>(const Requirement&) const = default;
};

// With no requirements it matches everything.
struct LabelSelector {
  std::vector<Requirement> requirements;

  static LabelSelector Equals(const Labels& labels);
  bool Matches(const Labels& labels) const;
  // In the syntax of `kubectl -l`.
  std::string ToString() const;
  bool operator==(const LabelSelector&) const = default;
};

// With no requirements it matches nothing.
struct NodeSelectorTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> fields;

  bool Matches(std::string_view node_name, const Labels& node_labels) const;
  auto operator<=>(const NodeSelectorTerm&) const = default;
};

// Any one term suffices. With no terms, nothing is required.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;

  bool Matches(std::string_view node_name, const Labels& node_labels) const;
  auto operator<=>(const NodeSelector&) const = default;
};

struct NodeAffinity {
  struct Preference {
    int weight = 0;
    NodeSelectorTerm term;

    bool operator==(const Preference&) const = default;
  };

  NodeSelector required;
  std::vector<Preference> preferred;

  bool empty() const { return required.terms.empty() && preferred.empty(); }
  // The sum of the weights of the preferences that the node meets.
  int Weight(std::string_view node_name, const Labels& node_labels) const;
  bool operator==(const NodeAffinity&) const = default;
};

bool IsLabelKey(std::string_view text);
bool IsLabelValue(std::string_view text);

// Each takes its core/v1 shape, and refuses keys and values that no label can have, so ToString cannot be led astray.
Result<LabelSelector> ParseLabelSelector(JsonView json);
Result<NodeSelector> ParseNodeSelector(JsonView json);
Result<NodeAffinity> ParseNodeAffinity(JsonView json);

// The selector as JSON, in its core/v1 shape.
std::string LabelSelectorJson(const LabelSelector& selector);

}  // namespace ballast::kube
