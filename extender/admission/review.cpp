#include "extender/admission/review.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/kube/resource.h"

namespace ballast::extender {
namespace {

// The API server says in the query how long it will wait.
Duration TimeAllowed(std::string_view query) {
  constexpr std::string_view kKey = "timeout=";
  const auto timeout = ParseDuration(query.starts_with(kKey) ? query.substr(kKey.size()) : "");
  return std::min<Duration>(timeout ? *timeout : 10s, 30s) * 4 / 5;
}

}  // namespace

Result<Review> ParseReview(std::string_view body) {
  auto document = JsonDocument::Parse(body);
  if (!document) return document.error();
  const JsonView request = (*document)["request"];
  if (request["uid"].Text().empty()) return Error{"not an AdmissionReview: request.uid is missing"};
  Review review{*std::move(document), request["uid"].String()};
  review.object = request["object"];
  review.ns = request["namespace"].Text(review.object["metadata"]["namespace"].Text());
  review.old_object = request["oldObject"];
  review.user = request["userInfo"]["username"].Text();
  review.name = request["name"].Text();
  // A delete of a collection names nothing, and is reviewed once for each object.
  if (review.name.empty()) review.name = (review.object ? review.object : review.old_object)["metadata"]["name"].Text();
  review.resource = request["resource"]["resource"].Text();
  if (!request["subResource"].Text().empty()) review.resource.append("/").append(request["subResource"].Text());
  constexpr std::array<std::string_view, 3> kOperations{"CREATE", "UPDATE", "DELETE"};
  review.operation =
      static_cast<Operation>(std::ranges::find(kOperations, request["operation"].Text("CREATE")) - kOperations.begin());
  // `kubectl drain --dry-run=server` says so only inside the Eviction.
  review.dry_run = request["dryRun"].IsTrue() || review.object["deleteOptions"]["dryRun"].At(0);
  return review;
}

std::string ReviewReply(const Review& review, const Admission& admission) {
  Json response{{"uid", review.uid}, {"allowed", admission.refusal_code == 0}};
  // No retryAfterSeconds: client-go would retry in silence and hide the message.
  if (admission.refusal_code != 0)
    response["status"] = {{"code", admission.refusal_code}, {"message", admission.message}};
  if (!admission.warnings.empty()) response["warnings"] = admission.warnings;
  if (!admission.json_patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = EncodeBase64(admission.json_patch);
  }
  return Dump({{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", std::move(response)}});
}

http::Route AdmissionRoute(std::vector<Operation> operations, std::vector<std::string> resources,
                           std::function<Admission(const Review&)> admit) {
  return {"POST", [operations = std::move(operations), resources = std::move(resources),
                   admit = std::move(admit)](const http::Request& call) {
            auto review = ParseReview(call.body);
            if (!review) return http::TextResponse(400, review.error().message);
            if (std::ranges::find(resources, review->resource) == resources.end()) {
              return http::TextResponse(
                  400, fmt::format("{} reviews {}, not \"{}\"", call.path, Join(resources, " and "), review->resource));
            }
            const Operation operation = review->operation;
            if (std::ranges::count(operations, operation) == 0) return http::JsonResponse(ReviewReply(*review, {}));
            if (review->ns.empty() && review->resource != kube::kSchedulingClasses.plural)
              return http::TextResponse(400, "request.namespace is missing");
            if (operation != Operation::kDelete && !review->object.IsObject())
              return http::TextResponse(400, "request.object is missing");
            if (operation != Operation::kCreate && !review->old_object.IsObject())
              return http::TextResponse(400, "request.oldObject is missing");
            review->deadline = call.received + TimeAllowed(call.query);
            return http::JsonResponse(ReviewReply(*review, admit(*review)));
          }};
}

}  // namespace ballast::extender
