#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json_view.h"
#include "common/base/time.h"
#include "common/http/server.h"

// admission.k8s.io/v1.
namespace ballast::extender {

enum class Operation { kCreate, kUpdate, kDelete, kOther };

struct Review {
  JsonDocument document;
  std::string uid;
  std::string ns;
  std::string name;      // empty for an object that gets a generated one
  std::string resource;  // "pods", "pods/eviction"
  Operation operation = Operation::kCreate;
  std::string user;
  bool dry_run = false;
  JsonView object;      // absent for a delete
  JsonView old_object;  // absent for a creation
  MonoTime deadline;    // a little before the API server gives up on us
};

// The only code on which every drain tool retries; some take 404 for success. The scheduler retries on any.
inline constexpr int kTryAgain = 429;

struct Admission {
  int refusal_code = 0;  // 0 allows
  std::string message;
  std::vector<std::string> warnings;
  std::string json_patch;

  static Admission Refuse(int code, std::string message) { return {code, std::move(message)}; }
};

Result<Review> ParseReview(std::string_view body);
std::string ReviewReply(const Review& review, const Admission& admission);

// A webhook for these operations on these resources. Other operations are allowed; other resources get a 400.
http::Route AdmissionRoute(std::vector<Operation> operations, std::vector<std::string> resources,
                           std::function<Admission(const Review&)> admit);

}  // namespace ballast::extender
