#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json_view.h"
#include "common/kube/client.h"
#include "common/profiles/facts.h"
#include "common/rules/quorum/group.h"

// The custom resource through which an operator runs an application, such as a CloudNativePG Cluster.
namespace ballast::profiles {

inline constexpr std::string_view kNameLabel = "app.kubernetes.io/name";
inline constexpr std::string_view kInstanceLabel = "app.kubernetes.io/instance";

// A group that Ballast should make. The caller adds the profile and the class.
struct Draft {
  std::string name;
  api::GroupSpec spec;
};

// It must fail with a conflict if the object has changed since it was read.
struct OperatorPatch {
  std::string body;
  kube::PatchType type = kube::PatchType::kMerge;
  std::string_view subresource;
};

// A profile derives from this, keeps the fields that it needs, and says what they mean. Every method is pure.
class OperatorObject : public kube::Object {
 public:
  // Keeps Ballast's annotations, and those that start with `prefix`.
  OperatorObject(const kube::Resource& resource, JsonView json, std::string_view prefix = "ballast.dev/");
  virtual ~OperatorObject() = default;

  // By default one group, with the object's name.
  virtual std::vector<Draft> Drafts() const;
  virtual void Describe(const Facts& facts, rules::Reading& reading) const = 0;
  // False if the application itself is asked for a switchover.
  virtual bool TakesRequests() const { return true; }
  // The change that makes the operator promote a member.
  virtual std::optional<OperatorPatch> Request(const Facts& /*facts*/, const rules::Member& /*to*/) const {
    return std::nullopt;
  }
  virtual std::optional<OperatorPatch> Withdrawal(const Facts& /*facts*/) const { return std::nullopt; }

  const kube::Resource kind;

 protected:
  // Ties a merge patch to this version of the object.
  OperatorPatch MergePatch(const std::string& patch, std::string_view subresource = {}) const;
};

// One operator's kind of object. Its CRD may be absent.
struct OperatorKind {
  kube::Resource resource;
  std::function<OperatorObjectPtr(JsonView)> parse;
  // The name of the object that a pod with these labels would belong to. Null for a pod set.
  std::function<std::optional<std::string>(const kube::Labels&)> owner_of;
};

// For `parse`.
template <class T>
OperatorObjectPtr ParseAs(JsonView json) {
  return std::make_shared<const T>(json);
}

// For a profile that knows nothing without the operator's object: lets that object describe the group, if it exists.
void DescribeByOperator(const Facts& facts, rules::Reading& reading);

// A primary and the standbys that each of its commits waits for. Where commits go on without them, the group can
// always spare a member.
int PrimaryAndStandbys(int synchronous, bool strict, int members);

}  // namespace ballast::profiles
