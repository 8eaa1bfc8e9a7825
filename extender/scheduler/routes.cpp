#include "extender/scheduler/routes.h"

#include "common/base/log.h"

namespace ballast::extender {
namespace {

template <class Request, class Answer>
http::Route Verb(Result<Request> (*parse)(std::string_view), Answer answer) {
  return {"POST", [parse, answer](const http::Request& call) {
            const Result<Request> request = parse(call.body);
            return request ? answer(*request) : http::TextResponse(400, request.error().message);
          }};
}

}  // namespace

http::Routes SchedulerRoutes(Placer& placer, Preempter& preempter, CatchUp& catch_up, Waker& waker) {
  http::Routes routes;
  routes["/filter"] = Verb(ParseNodesRequest, [&placer, &waker](const NodesRequest& request) {
    const auto filtered = placer.Filter(request);
    if (filtered) return http::JsonResponse(FilterReply(request, *filtered));
    waker.Unchecked(request.pod);
    const rules::Refusal refusal{rules::Reason::kStateUnknown, filtered.error().message};
    return http::JsonResponse(FilterReply(request, {std::vector(request.names.size(), 0), {refusal}}));
  });
  routes["/prioritize"] = Verb(ParseNodesRequest, [&placer](const NodesRequest& request) {
    return http::JsonResponse(PrioritizeReply(request, placer.Prioritize(request)));
  });
  routes["/preempt"] = Verb(ParsePreemptRequest, [&preempter](const PreemptRequest& request) {
    const auto kept = preempter.Preempt(request);
    if (kept) return http::JsonResponse(PreemptReply(*kept));
    // This verb's answer has no room for a reason.
    log::Warn("cannot check a preemption", {{"pod", request.pod->Key()}, {"error", kept.error().message}});
    return http::JsonResponse(PreemptReply({}));
  });
  for (auto& [path, route] : routes) {
    route.handle = [&catch_up, handle = route.handle](const http::Request& call) {
      const auto serving = catch_up.NoteCall();
      return handle(call);
    };
  }
  return routes;
}

}  // namespace ballast::extender
