#pragma once

#include <string_view>

// The annotations and labels that Ballast reads and writes. Released names never change.
namespace ballast::api {

// Written by users.
inline constexpr std::string_view kEnabledLabel = "ballast.dev/enabled";
inline constexpr std::string_view kSuspendedLabel = "ballast.dev/suspended";
inline constexpr std::string_view kClassKey = "ballast.dev/scheduling-class";
inline constexpr std::string_view kCozystackClassKey = "scheduler.cozystack.io/scheduling-class";
inline constexpr std::string_view kOverrideAnnotation = "ballast.dev/allow-disruption-until";
inline constexpr std::string_view kReplacesAnnotation = "ballast.dev/replaces";
inline constexpr std::string_view kProfileAnnotation = "ballast.dev/profile";
inline constexpr std::string_view kGroupAnnotation = "ballast.dev/group";
inline constexpr std::string_view kIgnoreAnnotation = "ballast.dev/ignore";
inline constexpr std::string_view kProbeSecretAnnotation = "ballast.dev/probe-secret";
inline constexpr std::string_view kPauseAnnotation = "ballast.dev/pause-switchover";

// Written by Ballast on pods.
inline constexpr std::string_view kAppliedClassAnnotation = "ballast.dev/applied-class";
inline constexpr std::string_view kAwaitedClassAnnotation = "ballast.dev/awaited-class";  // it did not exist yet
inline constexpr std::string_view kWakeAnnotation = "ballast.dev/retry-scheduling";
// On a member whose deletes are refused, and on its claims. The chart's webhooks for those fail closed.
inline constexpr std::string_view kGuardedAnnotation = "ballast.dev/guarded";
inline constexpr std::string_view kRetryDeleteAnnotation = "ballast.dev/retry-delete";
// Those of the autoscalers' annotations that Ballast has set, with commas between.
inline constexpr std::string_view kSignalsAnnotation = "ballast.dev/autoscaler-signals";

// On the groups that Ballast makes: their workload as Kind/name, and where it found their class.
inline constexpr std::string_view kWorkloadAnnotation = "ballast.dev/workload";
inline constexpr std::string_view kFoundByLabel = "ballast.dev/found-by";
inline constexpr std::string_view kFoundByAnnotation = "annotation";
inline constexpr std::string_view kFoundByNamespace = "namespace";
// On such a group of several StatefulSets: their names, with commas between, and what joins them.
inline constexpr std::string_view kStatefulSetsAnnotation = "ballast.dev/statefulsets";
inline constexpr std::string_view kJoinedByAnnotation = "ballast.dev/joined-by";

}  // namespace ballast::api
